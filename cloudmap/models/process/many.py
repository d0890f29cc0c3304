"""The mean of a process with too many samples to factor their covariance.

The covariates' term goes on a basis, and the spatial term, which is cheap, on every sample. If the
held-out errors show that the basis is too small, the whole kernel goes on every sample instead.
"""

from dataclasses import replace

import numpy as np

from cloudmap.models.process.expansion import Expansion
from cloudmap.models.process.inducing import Basis, choose_basis, spatial_echo
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.lattice import lattice_steps, snap
from cloudmap.models.process.likelihood import Observations
from cloudmap.models.process.matern import matern
from cloudmap.models.process.nystrom import Approximation
from cloudmap.models.process.posterior import Posterior

MEAN_BASIS = 3072
#: A basis is too small if its second half still explains this share of the variance.
STILL_GAINING = 0.004
#: Beyond this many samples, the whole kernel on all of them would take too long.
MOST_WHOLE = 40_000
#: With fewer features than this, integers save little.
_FEWEST_DENSE = 16
#: Moving the samples acts like noise, which may be this share of the held-out squared error.
_HARMLESS = 0.01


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
        parts = [
            Expansion(own, seen.points, seen.values[None]) for own in (broad, spatial) if own.terms
        ]
        parts[0] = _on_lattice(parts[0], float(np.mean(posterior.residuals**2)))
        weights = approximation.solve_whole(parts, noise + seen.known)
        return posterior, [replace(part, weights=weights[None]) for part in parts]
    local = approximation.local
    if not local.terms:
        return posterior, [Expansion(broad, seen.points[basis.rows], posterior.weights[None])]

    weights = approximation.solve_joined()
    return posterior, [
        Expansion(broad, seen.points[basis.rows], approximation.on_basis(weights)[None]),
        Expansion(local, seen.points, weights[None]),
    ]


def _on_lattice(whole: Expansion, error: float) -> Expansion:
    """With its points moved to a lattice, if that is worth it and small beside a mean squared error."""
    term, *others = whole.kernel.terms
    steps = lattice_steps(term, whole.points)
    if others or np.count_nonzero(steps) < _FEWEST_DENSE:
        return whole
    moved = snap(whole.points, steps)
    apart = np.linalg.norm(term.stretch(moved - whole.points), axis=1)
    change = 2 * term.variance * (1 - matern(apart, term.nu).mean())
    return replace(whole, points=moved, steps=steps) if change < _HARMLESS * error else whole


def _approximate(
    broad: Kernel, local: Kernel, basis: Basis, seen: Observations, noise: float
) -> Approximation:
    missed = basis.unexplained(broad)
    if local.terms:
        echo = spatial_echo(broad, basis, local.terms[0], seen.points)
        local, missed = Kernel((*local.terms, echo)), np.maximum(missed - echo.variance, 0)
    return Approximation.build(basis, local, replace(seen, known=seen.known + missed), noise)
