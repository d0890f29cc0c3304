"""Choosing inducing points by randomly pivoted Cholesky (Chen, Epperly, Tropp & Webber 2022)."""

from dataclasses import dataclass

import numpy as np

from cloudmap.models.process.blocks import compact_blocks
from cloudmap.models.process.kernel import Kernel, Term, distances
from cloudmap.models.process.likelihood import cholesky, invert_lower
from cloudmap.models.process.matern import matern

#: Variance, as a share of the prior's, added to each inducing value so that twins do no harm.
JITTER = 1e-7


@dataclass(frozen=True, eq=False)
class Basis:
    """The Nyström approximation K ≈ loadings · loadingsᵀ.

    Attributes:
        rows: (m,) the samples chosen. Any leading part of them is a good basis too.
        root: (m, m) the lower Cholesky factor of their covariance.
        loadings: (n, m) = K(samples, chosen) · root⁻ᵀ.
    """

    rows: np.ndarray
    root: np.ndarray
    loadings: np.ndarray

    def head(self, size: int) -> "Basis":
        """The basis of the first ``size`` points."""
        return Basis(self.rows[:size], self.root[:size, :size], self.loadings[:, :size])

    def unexplained(self, kernel: Kernel) -> np.ndarray:
        """(n,) the prior variance at each sample that the basis misses."""
        return np.maximum(kernel.variance - np.einsum("ij,ij->i", self.loadings, self.loadings), 0)


def choose_basis(kernel: Kernel, points: np.ndarray, size: int, seed: int) -> Basis:
    """Draw ``size`` of the points, each with a chance in proportion to its unexplained variance.

    Always taking the worst point would spend the basis on outliers, and would let rounding decide
    between near ties.
    """
    rng = np.random.default_rng(seed)
    rows, root = np.empty(size, dtype=np.intp), np.zeros((size, size))
    loadings = np.empty((len(points), size))
    missed = np.full(len(points), kernel.variance)
    stride = int(np.clip(size // 8, 1, 256))
    for start in range(0, size, stride):
        stop = min(start + stride, size)
        luck = np.maximum(missed, JITTER * kernel.variance) / rng.exponential(size=len(points))
        luck[rows[:start]] = -1
        rows[start:stop] = new = np.argsort(-luck)[: stop - start]
        root[start:stop, :start] = loadings[new, :start]
        fresh = kernel.covariance(points, points[new])
        fresh -= loadings[:, :start] @ root[start:stop, :start].T
        corner = cholesky(fresh[new] + JITTER * kernel.variance * np.eye(len(new)))
        root[start:stop, start:stop] = corner
        loadings[:, start:stop] = added = fresh @ invert_lower(corner).T
        missed -= np.einsum("ij,ij->i", added, added)
    return Basis(rows, root, loadings)


def spatial_echo(kernel: Kernel, basis: Basis, spatial: Term, points: np.ndarray) -> Term:
    """A term in x and y alone that stands in for the covariance which the basis misses.

    Neighbours have like covariates, so most of what is missed lies between them. The term is the
    least-squares fit to it within blocks of neighbours, among ranges no longer than ``spatial``'s.
    """
    apart, missed = [], []
    for rows in compact_blocks(points[:, spatial.active], 64)[:: 1 + len(points) // 5000]:
        pairs, places = np.triu_indices(len(rows), 1), spatial.stretch(points[rows])
        loadings = basis.loadings[rows]
        missed.append(
            (kernel.covariance(points[rows], points[rows]) - loadings @ loadings.T)[pairs]
        )
        apart.append(distances(places, places)[pairs])
    factors = np.geomspace(1, 3000, 30)
    shapes = matern(np.outer(factors, np.concatenate(apart)), spatial.nu)
    agreement, size = shapes @ np.concatenate(missed), (shapes**2).sum(axis=1) + 1e-12
    variances = np.clip(agreement / size, 1e-12, max(basis.unexplained(kernel).mean(), 1e-12))
    best = np.argmax(variances * (2 * agreement - variances * size))
    return Term(float(variances[best]), spatial.nu, spatial.rates * factors[best])
