"""The predictive distribution: a standard shape, shifted, stretched and transformed back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from cloudmap.models.transforms import Transform

#: Normal scores at which a shape may bend. As a shape, they are the normal distribution itself.
SCORES = 0.275 * np.array([-26.0, -6, -3, 0, 3, 6, 26])

# The trapezoidal rule: as good as Gauss-Hermite on a smooth transform, and better at a bound.
_NODES = 0.275 * np.arange(-26, 27)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_BATCH = 512


@dataclass(frozen=True, eq=False)
class WarpedNormal:
    """The distribution of transform⁻¹(centre + width · g(u)), for a standard normal u.

    Attributes:
        centre: (n,) on the transformed scale.
        width: (n,) of a new measurement.
        latent: (n,) the sd of the noise-free field.
        shape: the values of the piecewise linear g at ``SCORES``.
    """

    centre: np.ndarray
    width: np.ndarray
    latent: np.ndarray
    shape: np.ndarray
    transform: Transform

    def mean(self) -> np.ndarray:
        """(n,) means on the property's own scale, which under a logarithm exceed the medians."""
        return self._moments[0]

    def sd(self) -> np.ndarray:
        """(n,) standard deviations of a new measurement."""
        return self._moments[1]

    def latent_sd(self) -> np.ndarray:
        """(n,) standard deviations of the field without noise (Ballabio et al. 2019, equation 9)."""
        return replace(self, width=self.latent).sd()

    def shape_sd(self) -> float:
        """The sd of g(u): 1 unless calibration has changed the shape."""
        errors = np.interp(_NODES, SCORES, self.shape)
        return float(np.sqrt(_WEIGHTS @ (errors - _WEIGHTS @ errors) ** 2))

    def quantile(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """(len(levels), n) quantiles."""
        errors = np.interp(ndtri(np.asarray(levels, dtype=float)), SCORES, self.shape)
        return self.transform.inverse(self.centre + np.outer(errors, self.width))

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        """(n,) probabilities of no more than ``value``. Mass beyond a bound sits on the bound."""
        value = np.asarray(value, dtype=float)
        errors = (self.transform.forward(value) - self.centre) / self.width
        inside = ndtr(np.interp(errors, self.shape, SCORES))
        return np.select(
            [value < self.transform.lower, value >= self.transform.upper], [0, 1], inside
        )

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        errors = np.interp(_NODES, SCORES, self.shape)
        mean, sd = np.empty((2, len(self.centre)))
        for start in range(0, len(mean), _BATCH):
            rows = slice(start, start + _BATCH)
            values = self.transform.inverse(self.centre[rows] + np.outer(errors, self.width[rows]))
            mean[rows] = _WEIGHTS @ values
            values -= mean[rows]
            sd[rows] = np.sqrt(_WEIGHTS @ np.square(values, out=values))
        return mean.clip(self.transform.lower, self.transform.upper), sd
