"""Choosing the bases of the mean and of the variance, and conditioning the process on them.

A cell's mean costs time in proportion to its basis, and its variance to the square of its own. So
by default the mean gets many points and the variance few.
"""

from dataclasses import dataclass, replace

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.process.calibration import match_power
from cloudmap.models.process.expansion import Expansion
from cloudmap.models.process.inducing import Basis, choose_basis
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.likelihood import Observations
from cloudmap.models.process.many import mean_of_many
from cloudmap.models.process.nystrom import Approximation, variance_root
from cloudmap.models.process.posterior import Posterior, exact_posterior, whitener
from cloudmap.models.process.settings import MOST_INDUCING, ProcessSettings

#: By default the variance is exact up to the first number of samples, and the mean up to the second.
EXACT_VARIANCE, EXACT_MEAN = 640, 8000
VARIANCE_BASIS = 512


@dataclass(frozen=True, eq=False)
class Conditioned:
    """The process given its samples.

    Attributes:
        expansions: as in ``ProcessPredictor``, with the mean's weights only.
        posterior: for its held-out residuals.
        basis: on which to model the size of errors.
        slots: where the rows of ``basis`` are among the first expansion's points.
        power: see ``Calibration``.
    """

    expansions: tuple[Expansion, ...]
    posterior: Posterior
    basis: Basis
    slots: np.ndarray
    power: float = 1.0


def condition(
    kernel: Kernel, noise: float, seen: Observations, settings: ProcessSettings
) -> Conditioned:
    """Exactly where that is cheap or asked for, and otherwise through inducing points."""
    n, size = len(seen.values), settings.n_inducing
    if min(size or 0, n) > MOST_INDUCING:
        raise InputError(
            f"n_inducing is {size}, and a basis holds {MOST_INDUCING} points at most. "
            "Lower it, or leave it out."
        )
    if n <= (size or EXACT_VARIANCE):
        return _exact(kernel, noise, seen, settings.seed)
    basis = choose_basis(kernel, seen.points, size or VARIANCE_BASIS, settings.seed)
    if size:
        return _on_one_basis(kernel, noise, seen, basis)
    if n <= EXACT_MEAN:
        posterior = exact_posterior(whitener(kernel, noise, seen), seen)
        others = np.setdiff1d(posterior.basis, basis.rows)
        weights = posterior.weights[basis.rows]
        rest = [Expansion(kernel, seen.points[others], posterior.weights[None, others])]
    else:
        posterior, rest = mean_of_many(kernel, noise, seen, settings.seed)
        weights = np.zeros(len(basis.rows))
    first = _with_variance(kernel, noise, seen, basis, weights)
    power = _power(first, noise, seen, basis, posterior)
    return Conditioned((first, *rest), posterior, basis, np.arange(len(basis.rows)), power)


def _exact(kernel: Kernel, noise: float, seen: Observations, seed: int) -> Conditioned:
    white = whitener(kernel, noise, seen)
    posterior = exact_posterior(white, seen)
    basis = choose_basis(kernel, seen.points, min(len(white), VARIANCE_BASIS // 2), seed)
    only = Expansion(kernel, seen.points, posterior.weights[None], root=white)
    return Conditioned((only,), posterior, basis, basis.rows)


def _on_one_basis(kernel: Kernel, noise: float, seen: Observations, basis: Basis) -> Conditioned:
    posterior = Approximation.build(
        basis, Kernel(()), _with_missed(seen, kernel, basis), noise
    ).posterior()
    only = _with_variance(kernel, noise, seen, basis, posterior.weights)
    basis = basis.head(VARIANCE_BASIS)
    return Conditioned((only,), posterior, basis, np.arange(len(basis.rows)))


def _with_missed(seen: Observations, kernel: Kernel, basis: Basis) -> Observations:
    return replace(seen, known=seen.known + basis.unexplained(kernel))


def _with_variance(
    kernel: Kernel, noise: float, seen: Observations, basis: Basis, weights: np.ndarray
) -> Expansion:
    root = variance_root(basis, noise + _with_missed(seen, kernel, basis).known)
    return Expansion(kernel, seen.points[basis.rows], weights[None], root=root)


def _power(
    first: Expansion, noise: float, seen: Observations, basis: Basis, posterior: Posterior
) -> float:
    """Compare the variance basis with the mean's own held-out variances, at samples outside it."""
    others = np.setdiff1d(np.arange(len(seen.values)), basis.rows)
    others = others[:: -(-len(others) // 2000)]
    prior = first.kernel.variance
    assert first.root is not None
    explained = first.root @ first.kernel.covariance(first.points, seen.points[others])
    left = np.maximum(1 - (explained**2).sum(axis=0) / prior, 0)
    return match_power(left, (posterior.variances - noise - seen.known)[others] / prior)
