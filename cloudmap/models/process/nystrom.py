"""The process through inducing points, in time and memory that grow linearly with the samples.

The samples' covariance is taken as ΦΦᵀ + Λ, with Φ the loadings of the basis. Λ holds the noise and,
on its diagonal, the variance that the basis misses (Snelson & Ghahramani 2006). It may also hold
a local kernel: short-range structure that no basis of a useful size could carry.
"""

from collections.abc import Callable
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
    gram = scaled.T @ scaled
    # With next to no noise, rounding alone can make its least eigenvalues negative.
    rounding = 4 * np.finfo(float).eps * gram.trace()
    learnt = (1 + 1e-10) * identity - invert(gram + (1 + rounding) * identity)[0]
    # Factoring in reverse order gives UᵀU with U lower, which keeps the product triangular.
    half = cholesky(learnt[::-1, ::-1].copy())[::-1, ::-1].T
    return half @ invert_lower(basis.root.copy())


@dataclass(frozen=True, eq=False)
class Approximation:
    """The inverse of ΦΦᵀ + Λ by Woodbury's identity, with Λ cut down to its diagonal blocks.

    Attributes:
        seen: its ``known`` includes the variance that the basis misses.
        blocks: each block's rows, and the whitener of its part of Λ.
        inner: the whitener of I + ΦᵀΛ⁻¹Φ.
    """

    basis: Basis
    local: Kernel
    seen: Observations
    noise: float
    blocks: list[tuple[np.ndarray, np.ndarray]]
    inner: np.ndarray

    @classmethod
    def build(
        cls, basis: Basis, local: Kernel, seen: Observations, noise: float
    ) -> "Approximation":
        """Factor the blocks. ``local`` may have no terms."""
        inner, blocks = np.eye(len(basis.rows), order="F"), []
        for rows in _blocks_of_groups(local, seen):
            white = whitener(local, noise, seen.take(rows))
            blas.dsyrk(1.0, _whitened(basis, rows, white), 1.0, inner, lower=True, overwrite_c=True)
            blocks.append((rows, white))
        return cls(basis, local, seen, noise, blocks, invert_lower(cholesky(inner.T)))

    def posterior(self) -> Posterior:
        """Held-out residuals see the local kernel within blocks only, so they err on the safe side."""
        weights = self._solve(self.seen.values)
        residuals, variances = np.empty((2, len(weights)))
        for rows, white in self.blocks:
            shared = blas.dtrmm(
                1.0, self.inner, _whitened(self.basis, rows, white), lower=True, overwrite_b=True
            )
            # Its square is this block of the whole inverse.
            half = cholesky(np.eye(len(rows)) - shared.T @ shared).T @ white
            residuals[rows], variances[rows] = hold_out(half, weights[rows], self.seen.groups[rows])
        return Posterior(self.basis.rows, self.on_basis(weights), residuals, variances)

    def on_basis(self, weights: np.ndarray) -> np.ndarray:
        """The basis's weights, (m,), that stand for the samples' weights, (n,)."""
        loads = weights @ self.basis.loadings
        return solve_triangular(self.basis.root, loads, lower=True, trans="T")

    def solve_joined(self) -> np.ndarray:
        """The samples' weights with the local kernel acting across blocks too, so no seam shows."""
        loadings, noises = self.basis.loadings, self.noise + self.seen.known
        local = Expansion(self.local, self.seen.points, self.seen.values[None]).times
        return self._iterate(lambda w: loadings @ (w @ loadings) + local(w) + noises * w, 1e-4, 200)

    def solve_whole(self, parts: list[Expansion], noises: np.ndarray) -> np.ndarray:
        """The samples' weights in the exact process, to a hundredth of their sd or for 25 rounds.

        ``parts`` have every sample, and their kernels add up to the process's.
        """
        return self._iterate(lambda w: sum(each.times(w) for each in parts) + noises * w, 1e-2, 25)

    def _iterate(self, multiply: Callable, tolerance: float, rounds: int) -> np.ndarray:
        """Conjugate gradients, with this approximation as the preconditioner."""
        shape = (len(self.seen.values),) * 2
        system, guess = (LinearOperator(shape, f, dtype=float) for f in (multiply, self._solve))
        return cg(system, self.seen.values, M=guess, rtol=tolerance, maxiter=rounds)[0]

    def _solve(self, values: np.ndarray) -> np.ndarray:
        loadings = self.basis.loadings
        shared = self.inner.T @ (self.inner @ (self._divide(values) @ loadings))
        return self._divide(values - loadings @ shared)

    def _divide(self, values: np.ndarray) -> np.ndarray:
        result = np.empty(len(values))
        for rows, white in self.blocks:
            result[rows] = white.T @ (white @ values[rows])
        return result


def _whitened(basis: Basis, rows: np.ndarray, white: np.ndarray) -> np.ndarray:
    """(m, rows) the transpose of white · Φ[rows], in the order in which BLAS works without copies."""
    own = basis.loadings[rows].T
    return blas.dtrmm(1.0, white, own, side=True, lower=True, trans_a=True, overwrite_b=True)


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
