"""The search for each gap's nearest valid cells."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_FAR = 1 << 20


@njit(nogil=True, cache=True)
def fill_from_nearest(
    values: NDArray, halo: int, reach: float, aspect: float, classes: bool
) -> NDArray:
    """The cells inside the halo, with gaps filled as ``Gaps`` describes.

    Only the nearest valid cell above and below in each column can be nearest in a quadrant, so a
    gap costs at most one look at each column within reach.
    """
    height, width = values.shape
    out = values[halo : height - halo, halo : width - halo].copy()
    # For each column, the nearest valid row that is at or above the present one, and at or below.
    rows = np.full((2, width), -_FAR)
    for i in range(height - halo):
        anything = False
        for j in range(width):
            if not np.isnan(values[i, j]):
                rows[0, j] = i
            if rows[1, j] < i:
                below = i
                while below < height and np.isnan(values[below, j]):
                    below += 1
                rows[1, j] = below if below < height else _FAR
            anything |= min(i - rows[0, j], rows[1, j] - i) <= halo
        if i >= halo and anything:
            for j in range(halo, width - halo):
                if np.isnan(values[i, j]):
                    out[i - halo, j - halo] = _estimate(values, rows, i, j, reach, aspect, classes)
    return out


@njit(nogil=True, cache=True, inline="always")
def _estimate(
    values: NDArray, rows: NDArray, i: int, j: int, reach: float, aspect: float, classes: bool
) -> float:
    total, weight, least, nearest = 0.0, 0.0, np.inf, np.nan
    for quadrant in range(4):
        side, direction = quadrant // 2, 1 - 2 * (quadrant % 2)
        best, value, step = reach * reach, np.nan, 0
        while step * step < best:
            col = j + direction * step
            squared = step * step + ((rows[side, col] - i) * aspect) ** 2
            if squared < best:
                best, value = squared, values[rows[side, col], col]
            step += 1
        if not np.isnan(value):
            total, weight = total + value / best, weight + 1 / best
            if best < least:
                least, nearest = best, value
    return nearest if classes or weight == 0 else total / weight
