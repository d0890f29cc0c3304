"""The process through inducing points, in time and memory that grow linearly with the samples.

The samples' covariance is taken as ΦΦᵀ + Λ, with Φ the loadings of the basis. Λ holds the noise and,
on its diagonal, the variance that the basis misses (Snelson & Ghahramani 2006). It may also hold
a local kernel: short-range structure that no basis of a useful size could carry.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from cloudmap.models.process.blocks import compact_blocks, members
from cloudmap.models.process.expansion import Expansion
from cloudmap.models.process.inducing import Basis
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.likelihood import Observations, cholesky, invert, invert_lower
from cloudmap.models.process.posterior import Posterior, hold_out, whitener

_BLOCK = 512


def variance_root(basis: Basis, noises: np.ndarray) -> np.ndarray:
    """The lower triangular R, (m, m), for which the latent variance is k(x, x) − ‖R·k(basis, x)‖².

    That is the predictive variance of Titsias (2009), which returns to the prior far from the
    data. ``noises``, (n,), is the diagonal of Λ.
    """
    scaled, identity = basis.loadings / np.sqrt(noises)[:, None], np.eye(len(basis.rows))
    learnt = (1 + 1e-10) * identity - invert(scaled.T @ scaled + identity)[0]
    # Factoring in reverse order gives UᵀU with U lower, which keeps the product triangular.
    half = cholesky(learnt[::-1, ::-1].copy())[::-1, ::-1].T
    return half @ invert_lower(basis.root.copy())


def nystrom_posterior(basis: Basis, local: Kernel, seen: Observations, noise: float) -> Posterior:
    """The mean on a basis, plus the ``local`` kernel, if it has any terms, on every sample.

    ``seen.known`` must include the variance that the basis misses. Held-out residuals see the local
    kernel within blocks of neighbours only, so they err slightly on the cautious side.
    """
    solver = _BlockSolver.build(basis.loadings, local, seen, noise)
    weights = solver.solve(seen.values)
    residuals, variances = np.empty((2, len(weights)))
    for rows, white in solver.block_whiteners():
        residuals[rows], variances[rows] = hold_out(white, weights[rows], seen.groups[rows])
    if local.terms:
        weights = _join_blocks(solver, local, seen, noise)
    on_basis = solve_triangular(basis.root, basis.loadings.T @ weights, lower=True, trans="T")
    return Posterior(basis.rows, on_basis, residuals, variances, weights if local.terms else None)


@dataclass(frozen=True, eq=False)
class _BlockSolver:
    """The inverse of ΦΦᵀ + Λ by Woodbury's identity, with Λ cut down to its diagonal blocks.

    Attributes:
        blocks: each block's rows, and the whitener of its part of Λ.
        inner: the whitener of I + ΦᵀΛ⁻¹Φ.
    """

    loadings: np.ndarray
    blocks: list[tuple[np.ndarray, np.ndarray]]
    inner: np.ndarray

    @classmethod
    def build(
        cls, loadings: np.ndarray, local: Kernel, seen: Observations, noise: float
    ) -> "_BlockSolver":
        inner, blocks = np.eye(loadings.shape[1]), []
        for rows in _blocks_of_groups(local, seen):
            white = whitener(local, noise, seen.take(rows))
            scaled = white @ loadings[rows]
            inner += scaled.T @ scaled
            blocks.append((rows, white))
        return cls(loadings, blocks, invert_lower(cholesky(inner)))

    def solve(self, values: np.ndarray) -> np.ndarray:
        shared = self.inner.T @ (self.inner @ (self._divide(values) @ self.loadings))
        return self._divide(values - self.loadings @ shared)

    def block_whiteners(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each block's rows, and a W for which WᵀW is its diagonal block of the whole inverse."""
        for rows, white in self.blocks:
            shared = blas.dtrmm(1.0, self.inner, (white @ self.loadings[rows]).T, lower=True)
            yield rows, cholesky(np.eye(len(rows)) - shared.T @ shared).T @ white

    def _divide(self, values: np.ndarray) -> np.ndarray:
        result = np.empty(len(values))
        for rows, white in self.blocks:
            result[rows] = white.T @ (white @ values[rows])
        return result


def _blocks_of_groups(local: Kernel, seen: Observations) -> list[np.ndarray]:
    """Blocks of neighbouring samples. They split no group, unless it is larger than a block."""
    groups = [
        rows[start : start + _BLOCK]
        for rows in members(seen.groups)
        for start in range(0, len(rows), _BLOCK)
    ]
    firsts = seen.points[[rows[0] for rows in groups]]
    places = firsts[:, local.terms[0].active] if local.terms else np.zeros((len(groups), 1))
    size = max(1, _BLOCK * len(groups) // len(seen.values))
    return [np.concatenate([groups[i] for i in block]) for block in compact_blocks(places, size)]


def _join_blocks(
    solver: _BlockSolver, local: Kernel, seen: Observations, noise: float
) -> np.ndarray:
    """The weights with the local kernel acting across the blocks' edges too, so that no seam shows.

    Conjugate gradients, with the block solution as the preconditioner.
    """
    order = np.concatenate([rows for rows, _ in solver.blocks])
    terms, places = local.compact(seen.points[order])

    def multiply(weights: np.ndarray) -> np.ndarray:
        result = solver.loadings @ (weights @ solver.loadings) + (noise + seen.known) * weights
        nearby = Expansion(terms, places, weights[None, order], precision="single")
        result[order] += nearby.evaluate(places)[0][0]
        return result

    shape = (len(order), len(order))
    return cg(
        LinearOperator(shape, multiply, dtype=float),
        seen.values,
        M=LinearOperator(shape, solver.solve, dtype=float),
        rtol=1e-4,
        maxiter=200,
    )[0]
