"""The process given the samples: exactly, or through inducing points."""

from dataclasses import dataclass

import numpy as np

from cloudmap.models.process.blocks import members
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.likelihood import Observations, cholesky, invert_lower


@dataclass(frozen=True, eq=False)
class Posterior:
    """The latent mean, Σ weights·k(x, sample), and how well each group is predicted without itself.

    Attributes:
        basis: (m,) the rows of the samples that the mean is built on.
        weights: (m,).
        residuals: (n,) each value minus its prediction from the other groups.
        variances: (n,) the variance expected of those residuals, noise included.
    """

    basis: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray
    variances: np.ndarray


def whitener(kernel: Kernel, noise: float, seen: Observations) -> np.ndarray:
    """The lower triangular W, (n, n), for which WᵀW is the inverse covariance of the values."""
    covariance = kernel.covariance(seen.points, seen.points)
    covariance[np.diag_indices_from(covariance)] = kernel.variance + noise + seen.known
    return invert_lower(cholesky(covariance))


def exact_posterior(white: np.ndarray, seen: Observations) -> Posterior:
    """The textbook process (Rasmussen & Williams 2006, algorithm 2.1), from its ``whitener``."""
    weights = white.T @ (white @ seen.values)
    return Posterior(np.arange(len(weights)), weights, *hold_out(white, weights, seen.groups))


def hold_out(
    white: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals and their variances when each group is left out in turn, without refitting.

    With P = whiteᵀ·white, a group g has residuals (P_gg)⁻¹·weights_g, of covariance (P_gg)⁻¹.
    """
    variances = 1 / np.einsum("ij,ij->j", white, white)
    residuals = weights * variances
    for rows in members(groups, least=2):
        half = invert_lower(cholesky(white[:, rows].T @ white[:, rows]))
        residuals[rows], variances[rows] = half.T @ (half @ weights[rows]), (half**2).sum(axis=0)
    return residuals, variances
