"""Choosing inducing points by randomly pivoted Cholesky (Chen, Epperly, Tropp & Webber 2022)."""

from dataclasses import dataclass

import numpy as np

from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.likelihood import cholesky, invert_lower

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
