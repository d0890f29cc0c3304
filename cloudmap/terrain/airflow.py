"""Effective air flow height (Böhner and Antonić 2009)."""

import math

import numpy as np
from numpy.typing import NDArray

REACH = 300_000.0
"""How far, in metres, the land upwind and downwind counts."""

_LINES = 64


def air_flow_height(
    z: NDArray[np.float32], cell: tuple[float, float], towards: int, reach: float = REACH
) -> NDArray[np.float32]:
    """max(0, Z₊(1) − Z₋(1)) + 2z³/(z + Z₋(½))² in metres, at least 0, for a whole DEM.

    Z±(e) is the mean elevation of the valid cells downwind (+) or upwind (−), weighted by
    distance⁻ᵉ, or 0 if there are none. The wind blows ``towards`` a multiple of 45° from north, along
    rows, columns or diagonals of cells whose width and height are ``cell``.
    """
    angle = math.radians(towards)
    down, right = -round(math.cos(angle)), round(math.sin(angle))
    steps = int(reach / math.hypot(right * cell[0], down * cell[1]))
    out = np.empty_like(z)
    # Turned so that the wind blows down the columns, or down and to the right.
    source, target = (a[:: down or 1, :: right or 1] if down else a.T[::right] for a in (z, out))
    (height, width), shear = source.shape, abs(down * right)
    for first in range(-(height - 1) * shear, width, _LINES):
        top = max(-first - _LINES, 0) * shear
        rows = np.arange(top, min(height, width - first) if shear else height)
        rows, cols = np.broadcast_arrays(rows, first + np.arange(_LINES)[:, None] + shear * rows)
        inside = (cols >= 0) & (cols < width)
        lines = np.where(inside, source[rows, np.clip(cols, 0, width - 1)], np.nan)
        target[rows[inside], cols[inside]] = _along_wind(lines.astype(np.float64), steps)[inside]
    return out


def _along_wind(z: NDArray[np.float64], steps: int) -> NDArray[np.float64]:
    """The sums along each row are convolutions, so they take n log n rather than n²."""
    from scipy import fft

    length = z.shape[1]
    steps = min(steps, length - 1)
    size = fft.next_fast_len(length + steps, real=True)
    valid = ~np.isnan(z)
    spectra = fft.rfft(np.stack([np.where(valid, z, 0), valid]), size)

    def mean(side: int, exponent: float) -> NDArray[np.float64]:
        kernel, away = np.zeros(size), np.arange(1, steps + 1)
        kernel[-side * away] = away ** -float(exponent)
        total, weight = fft.irfft(spectra * fft.rfft(kernel), size)[..., :length]
        return np.divide(total, weight, out=np.zeros_like(z), where=weight > 1e-9)

    level = z + mean(-1, 0.5)
    lifted = np.divide(2 * z * z * z, level * level, out=0 * z, where=np.abs(level) > 1e-6)
    return np.maximum(np.maximum(mean(1, 1) - mean(-1, 1), 0) + lifted, 0)
