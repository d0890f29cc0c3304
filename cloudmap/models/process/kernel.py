"""The prior covariance: a sum of Matérn terms, each with its own view of the features."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cloudmap.models.process.matern import matern


@dataclass(frozen=True, eq=False)
class Term:
    """k(a, b) = variance · ρ_ν(√(2ν) · ‖rates ∘ (a − b)‖).

    ``rates``, (features,), are inverse length scales; 0 for a feature that the term ignores.
    """

    variance: float
    nu: float
    rates: np.ndarray

    @cached_property
    def active(self) -> np.ndarray:
        """The indices of the features that the term depends on."""
        return np.flatnonzero(self.rates)

    @property
    def factors(self) -> np.ndarray:
        """(active,) by which ``stretch`` multiplies."""
        return math.sqrt(2 * self.nu) * self.rates[self.active]

    @property
    def planar(self) -> bool:
        """Whether it has two features at most, so that distances are best taken directly."""
        return len(self.active) <= 2

    def stretch(self, points: np.ndarray) -> np.ndarray:
        """Points (n, features) as (n, active), in units where distance is the argument of ρ."""
        return points.take(self.active, axis=1) * self.factors

    def covariance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(len(a), len(b)) covariances in float64."""
        value = matern(distances(self.stretch(a), self.stretch(b)), self.nu)
        value *= self.variance
        return value


@dataclass(frozen=True, eq=False)
class Kernel:
    """A sum of terms."""

    terms: tuple[Term, ...]

    @property
    def variance(self) -> float:
        """The prior variance at any point."""
        return sum(term.variance for term in self.terms)

    @property
    def active(self) -> np.ndarray:
        """The indices of the features that any term depends on."""
        return np.flatnonzero(sum(term.rates for term in self.terms))

    def covariance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(len(a), len(b)) covariances in float64, made in strips to keep temporaries small."""
        total = np.zeros((len(a), len(b)))
        for start in range(0, len(a), 256):
            for term in self.terms:
                total[start : start + 256] += term.covariance(a[start : start + 256], b)
        return total

    def compact(self, points: np.ndarray) -> tuple["Kernel", np.ndarray]:
        """The same kernel and points without the features that no term uses."""
        used = self.active
        terms = tuple(replace(term, rates=term.rates[used]) for term in self.terms)
        return Kernel(terms), points[:, used]


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)) Euclidean distances."""
    if a.shape[1] <= 2:
        # Coordinates span thousands of length scales, where the product below would cancel.
        squares = np.zeros((len(a), len(b)))
        for left, right in zip(a.T, b.T, strict=True):
            step = np.subtract.outer(left, right)
            squares += np.square(step, out=step)
    else:
        squares = _lift_left(a) @ _lift_right(b).T
        # What is no larger than the rounding of the product is a point's distance from itself.
        squares[squares < 4e-15 * np.einsum("ij,ij->i", a, a)[:, None]] = 0
    return np.sqrt(squares, out=squares)


def _lift_left(a: np.ndarray) -> np.ndarray:
    """Rows (a, ‖a‖², 1), whose product with those of ``_lift_right`` is ‖a − b‖²."""
    return np.column_stack([a, np.einsum("ij,ij->i", a, a), np.ones(len(a))])


def _lift_right(b: np.ndarray) -> np.ndarray:
    """Rows (−2b, 1, ‖b‖²)."""
    return np.column_stack([-2 * b, np.ones(len(b)), np.einsum("ij,ij->i", b, b)])
