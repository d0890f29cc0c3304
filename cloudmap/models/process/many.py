"""The mean of a process with too many samples to factor their covariance.

The covariates' term goes on a basis, and the spatial term, which is cheap, on every sample. If the
held-out errors show that the basis is too small, the whole kernel goes on every sample instead.
"""

from dataclasses import replace

import numpy as np

from cloudmap.models.process.expansion import Expansion
from cloudmap.models.process.inducing import Basis, choose_basis, spatial_echo
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.likelihood import Observations
from cloudmap.models.process.nystrom import Approximation
from cloudmap.models.process.posterior import Posterior

MEAN_BASIS = 3072
#: A basis is too small if its second half still explains this share of the variance.
STILL_GAINING = 0.004
#: Beyond this many samples, the whole kernel on all of them would take too long.
MOST_WHOLE = 40_000


def mean_of_many(
    kernel: Kernel, noise: float, seen: Observations, seed: int
) -> tuple[Posterior, list[Expansion]]:
    """The expansions of the mean, and a posterior for its held-out errors.

    Those always come from the approximation, so with the whole kernel they are too cautious.
    """
    broad = Kernel(kernel.terms[:1] + tuple(t for t in kernel.terms[1:] if not t.planar))
    spatial = Kernel(tuple(term for term in kernel.terms[1:] if term.planar))
    basis = choose_basis(broad, seen.points, MEAN_BASIS, seed)
    halved = _approximate(broad, spatial, basis.head(MEAN_BASIS // 2), seen, noise).posterior()
    approximation = _approximate(broad, spatial, basis, seen, noise)
    posterior = approximation.posterior()
    gain = np.mean(halved.residuals**2 - posterior.residuals**2)
    if gain > STILL_GAINING and len(seen.values) <= MOST_WHOLE:
        weights = approximation.solve_whole(kernel, noise + seen.known)
        parts = (part for part in (broad, spatial) if part.terms)
        return posterior, [Expansion(part, seen.points, weights[None]) for part in parts]
    local = approximation.local
    if not local.terms:
        return posterior, [Expansion(broad, seen.points[basis.rows], posterior.weights[None])]

    weights = approximation.solve_joined()
    return posterior, [
        Expansion(broad, seen.points[basis.rows], approximation.on_basis(weights)[None]),
        Expansion(local, seen.points, weights[None]),
    ]


def _approximate(
    broad: Kernel, local: Kernel, basis: Basis, seen: Observations, noise: float
) -> Approximation:
    missed = basis.unexplained(broad)
    if local.terms:
        echo = spatial_echo(broad, basis, local.terms[0], seen.points)
        local, missed = Kernel((*local.terms, echo)), np.maximum(missed - echo.variance, 0)
    return Approximation.build(basis, local, replace(seen, known=seen.known + missed), noise)
