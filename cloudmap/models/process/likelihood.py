"""The marginal likelihood and its gradient (Rasmussen & Williams 2006, equations 5.8 and 5.9)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from cloudmap.models.process.kernel import Kernel, distances
from cloudmap.models.process.matern import matern, matern_decay


@dataclass(frozen=True, eq=False)
class Observations:
    """Samples as the process sees them.

    Attributes:
        points: (n, features).
        values: (n,) transformed, with mean 0 and sd 1.
        known: (n,) known measurement variance on that scale.
        groups: (n,) labels of rows that are held out together.
    """

    points: np.ndarray
    values: np.ndarray
    known: np.ndarray
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Observations":
        """Some of the rows."""
        return Observations(
            self.points[rows], self.values[rows], self.known[rows], self.groups[rows]
        )


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor of a positive definite matrix, which is overwritten. Only its upper half is read."""
    factor, fault = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if fault:
        raise np.linalg.LinAlgError("the covariance matrix is not positive definite")
    return factor


def invert_lower(factor: np.ndarray) -> np.ndarray:
    """The inverse of a lower triangular matrix, which is overwritten."""
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def invert(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse and log determinant of a positive definite matrix, which is overwritten."""
    factor = cholesky(matrix)
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(half.T, half, order="C")
    np.fill_diagonal(inverse, half.diagonal())
    return inverse, log_determinant


@dataclass(frozen=True, eq=False)
class Deviance:
    """−log p(values) without its constant, with its derivatives by p log parameters.

    The parameters are, in order: for each term, its variance and each of its active squared rates;
    and last the noise variance.

    Attributes:
        gradient: (p,).
        information: (p, p) the average of the observed and the expected information (Gilmour,
            Thompson & Cullis 1995). It stands in for the Hessian, and needs no n³ work of its own.
    """

    value: float
    gradient: np.ndarray
    information: np.ndarray

    def __add__(self, other: "Deviance") -> "Deviance":
        return Deviance(
            self.value + other.value,
            self.gradient + other.gradient,
            self.information + other.information,
        )


def deviance(kernel: Kernel, noise: float, seen: Observations) -> Deviance:
    """With A the covariance of the values, w = A⁻¹·values and A′ a derivative of A:

    gradient = ½·tr(A⁻¹A′) − ½·wᵀA′w, and information = ½·(A′w)ᵀ A⁻¹ (A′w).
    """
    stretched = [term.stretch(seen.points) for term in kernel.terms]
    apart = [distances(points, points) for points in stretched]
    parts = [
        term.variance * matern(s, term.nu) for term, s in zip(kernel.terms, apart, strict=True)
    ]
    total = np.diag(noise + seen.known)
    for part in parts:
        total += part
    inverse, log_determinant = invert(total)
    weights = inverse @ seen.values

    traces, pushes = [], []
    for term, points, s, part in zip(kernel.terms, stretched, apart, parts, strict=True):
        traces.append(np.atleast_1d(np.vdot(inverse, part)))
        pushes.append(part @ weights)
        np.fill_diagonal(part, 0)
        trace, push = _by_rates(points, matern_decay(s, part, term.nu), inverse, weights)
        traces.append(trace)
        pushes.append(push)
    trace = np.concatenate([*traces, [noise * inverse.trace()]])
    push = np.column_stack([*pushes, noise * weights])
    return Deviance(
        (log_determinant + weights @ seen.values) / 2,
        (trace - weights @ push) / 2,
        push.T @ (inverse @ push) / 2,
    )


def _by_rates(
    points: np.ndarray, decay: np.ndarray, inverse: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """tr(A⁻¹A′) and A′w for every feature at once, where A′ᵢₖ = −½·decayᵢₖ·(pointsᵢ − pointsₖ)².

    Expanding the square turns both into matrix products. ``decay`` is overwritten.
    """
    squares, weighted = points**2, points * weights[:, None]
    push = points * (decay @ weighted)
    push -= (decay @ (weighted * points) + squares * (decay @ weights)[:, None]) / 2
    decay *= inverse
    return np.einsum("ij,ij->j", points, decay @ points) - decay.sum(axis=1) @ squares, push
