"""The predictive distribution: a standard shape, shifted, stretched and transformed back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from cloudmap.models.transforms import Transform

#: Normal scores at which a shape may bend.
SCORES = 0.275 * np.array([-26.0, -6, -4, -2, 0, 2, 4, 6, 26])

# The trapezoidal rule: as good as Gauss-Hermite on a smooth transform, and better at a bound.
_NODES = 0.275 * np.arange(-26, 27)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_BATCH = 512


def hats(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(knots, n) weights that interpolate linearly between rising knots, and are level outside.

    >>> hats(np.array([0.25, 9.0]), np.array([0.0, 1.0])).tolist()
    [[0.75, 0.0], [0.25, 1.0]]
    """
    numbers = np.arange(len(knots))
    return np.maximum(1 - np.abs(np.interp(x, knots, numbers) - numbers[:, None]), 0)


@dataclass(frozen=True, eq=False)
class Shape:
    """The form of the errors. The default is the normal distribution.

    Attributes:
        centres: (k,) rising predictions on the transformed scale, between which the form changes.
        errors: (k, scores) the standardised error at each of ``SCORES``.
        heaps: (2, h) a rising, piecewise linear map on the property's own scale, from the first row
            to the second. It gathers probability at values that many samples share.
    """

    centres: np.ndarray = field(default_factory=lambda: np.zeros(1))
    errors: np.ndarray = field(default_factory=lambda: SCORES[None].copy())
    heaps: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))

    def at(self, scores: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """(scores, n) standardised errors of predictions ``centre``."""
        return hats(scores, SCORES).T @ self.errors.T @ hats(centre, self.centres)

    def sd(self, centre: np.ndarray) -> np.ndarray:
        """(n,) the sd of those errors."""
        return _moments(self.at(_NODES, centre))[1]


@dataclass(frozen=True, eq=False)
class WarpedNormal:
    """The distribution of heaps(transform⁻¹(centre + width · error(u))), for a standard normal u.

    Attributes:
        centre: (n,) on the transformed scale.
        width: (n,) of a new measurement.
        latent: (n,) the width of the noise-free field.
    """

    centre: np.ndarray
    width: np.ndarray
    latent: np.ndarray
    shape: Shape
    transform: Transform

    def mean(self) -> np.ndarray:
        """(n,) means on the property's own scale, which under a logarithm exceed the medians."""
        return self._mean_and_sd[0]

    def sd(self) -> np.ndarray:
        """(n,) standard deviations of a new measurement."""
        return self._mean_and_sd[1]

    def latent_sd(self) -> np.ndarray:
        """(n,) sds of the field without noise (Ballabio et al. 2019, equation 9)."""
        return replace(self, width=self.latent).sd()

    def quantile(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """(len(levels), n) quantiles."""
        return self._values(ndtri(np.asarray(levels, dtype=float)), slice(None))

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        """(n,) probabilities of no more than ``value``. Mass beyond a bound sits on the bound."""
        value, transform = np.asarray(value, dtype=float), self.transform
        error = (
            transform.forward(_shift(value, *self.shape.heaps[::-1])) - self.centre
        ) / self.width
        knots = self.shape.at(SCORES, self.centre)
        passed = np.clip((error - knots[:-1]) / np.diff(knots, axis=0), 0, 1)
        inside = ndtr(SCORES[0] + np.diff(SCORES) @ passed)
        return np.select([value < transform.lower, value >= transform.upper], [0, 1], inside)

    def _values(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        centre = self.centre[rows]
        values = self.transform.inverse(centre + self.width[rows] * self.shape.at(scores, centre))
        return _shift(values, *self.shape.heaps)

    @cached_property
    def _mean_and_sd(self) -> tuple[np.ndarray, np.ndarray]:
        mean, sd = np.empty((2, len(self.centre)))
        for start in range(0, len(mean), _BATCH):
            rows = slice(start, start + _BATCH)
            mean[rows], sd[rows] = _moments(self._values(_NODES, rows))
        return mean.clip(self.transform.lower, self.transform.upper), sd


def _shift(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The map through the points (before, after), which is the identity outside them."""
    if not len(before):
        return values
    inside = (values > before[0]) & (values < before[-1])
    return np.where(inside, np.interp(values, before, after), values)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and sd of each column of values at the nodes, which are overwritten."""
    mean = _WEIGHTS @ values
    values -= mean
    return mean, np.sqrt(_WEIGHTS @ np.square(values, out=values))
