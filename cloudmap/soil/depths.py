"""Harmonise a profile's horizons to standard depth intervals. Depths are in centimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SMOOTHING = 0.1
"""The spline's λ, as recommended by Bishop et al. (1999)."""


@dataclass(frozen=True)
class Horizons:
    """The layers of one profile, top down and without overlap.

    ``mixing`` is (layer, sample): each layer's value as a weighted sum of the measured ones.
    """

    top: NDArray[np.float64]
    bottom: NDArray[np.float64]
    mixing: NDArray[np.float64]

    @classmethod
    def of(cls, top: NDArray, bottom: NDArray) -> "Horizons":
        """From samples in any order. Where several cover a depth, the layer there is their mean.

        >>> Horizons.of(np.array([0, 5]), np.array([10, 20])).mixing
        array([[1. , 0. ],
               [0.5, 0.5],
               [0. , 1. ]])
        """
        edges = np.unique(np.concatenate([top, bottom])).astype(float)
        covers = (top <= edges[:-1, None]) & (bottom >= edges[1:, None])
        count = covers.sum(axis=1)
        sampled = count > 0
        return cls(edges[:-1][sampled], edges[1:][sampled], covers[sampled] / count[sampled, None])

    @property
    def overlapping(self) -> bool:
        return bool((np.count_nonzero(self.mixing, axis=1) > 1).any())


def weighted_means(horizons: Horizons, depths: NDArray) -> tuple[NDArray, NDArray]:
    """Thickness-weighted means over (interval, 2) depths.

    Returns the weights, (interval, sample), that turn measured values into each interval's mean,
    and the share of each interval that the horizons cover.
    """
    start, end = _clipped(depths, horizons.top, horizons.bottom)
    return _means(end - start, (end - start).sum(axis=1), horizons, depths)


def spline_means(
    horizons: Horizons, depths: NDArray, smoothing: float = SMOOTHING
) -> tuple[NDArray, NDArray]:
    """Means of the equal-area quadratic spline (Bishop et al. 1999); returns as ``weighted_means``.

    The spline f minimises (1/n) Σ(yᵢ − f̄ᵢ)² + λ ∫f′², where f̄ᵢ is its mean over layer i. It is a
    parabola in each layer and straight across gaps, which count as covered. It is integrated
    exactly, and only between the profile's top and bottom: nothing is extrapolated.
    """
    top, bottom = horizons.top, horizons.bottom
    thickness = (bottom - top)[:, None]
    mean, slopes = _solve(bottom - top, top[1:] - bottom[:-1], smoothing)
    upper, lower = slopes[:-1], slopes[1:]
    at_top = mean - thickness * (upper / 3 + lower / 6)
    at_bottom = mean + thickness * (upper / 6 + lower / 3)
    # Layers and then gaps, each as value + slope·t + bend·t² at t below its own top.
    starts, ends = np.concatenate([top, bottom[:-1]]), np.concatenate([bottom, top[1:]])
    value = np.vstack([at_top, at_bottom[:-1]])
    slope = np.vstack([upper, lower[:-1]])
    bend = np.vstack([(lower - upper) / (2 * thickness), np.zeros_like(lower[:-1])])
    a, b = (edge - starts for edge in _clipped(depths, starts, ends))
    integral = (b - a) @ value + (b**2 - a**2) / 2 @ slope + (b**3 - a**3) / 3 @ bend
    return _means(integral, (b - a).sum(axis=1), horizons, depths)


def _solve(thickness: NDArray, gaps: NDArray, smoothing: float) -> tuple[NDArray, NDArray]:
    """The layers' means (n, n) and the slopes at their edges (n + 1, n), as weights on layers."""
    n = len(thickness)
    Q = np.diff(np.eye(n), axis=0)
    R = np.diag(2 * (thickness[:-1] + thickness[1:]) + 6 * gaps)
    inner = np.arange(n - 2)
    R[inner, inner + 1] = R[inner + 1, inner] = thickness[1:-1]
    to_slopes = 6 * np.linalg.solve(R, Q)
    mean = np.linalg.inv(np.eye(n) + n * smoothing * Q.T @ to_slopes)
    return mean, np.vstack([np.zeros(n), to_slopes @ mean, np.zeros(n)])


def _clipped(depths: NDArray, top: NDArray, bottom: NDArray) -> tuple[NDArray, NDArray]:
    """Where each interval starts and ends within each piece, as (interval, piece)."""
    return np.clip(depths[:, :1], top, bottom), np.clip(depths[:, 1:], top, bottom)


def _means(
    integral: NDArray, covered: NDArray, horizons: Horizons, depths: NDArray
) -> tuple[NDArray, NDArray]:
    weights = integral / np.where(covered > 0, covered, np.nan)[:, None]
    return weights @ horizons.mixing, covered / (depths[:, 1] - depths[:, 0])
