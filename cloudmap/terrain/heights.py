"""Slope height and valley depth (Böhner and Selige 2006).

Arrays are whole DEMs with a border of one missing cell.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.terrain.routing import CONVERGENCE, downhill

_FINE = 2.0**70
"""Scales amounts so that rounding them to whole numbers loses nothing."""


def valley_depth(z: NDArray, slope: NDArray, spacing: NDArray) -> NDArray[np.float32]:
    """How far, in metres, each cell lies below the land that drains to it and to those around it.

    Flow runs over the unfilled DEM in shares of atan(gradient)¹·¹. With 𝒜[v] the accumulation of v
    and u = 𝒜[cell area]^−½, the depth is first H = 𝒜[uz]/𝒜[u] − z. X is then the least field with
    X ≥ H² and X ≥ T × (the largest X next to it), where T = (10^−β)^exp(10^β) for a slope of β. The
    result is the root of the 3 × 3 mean of X. Slope height is the valley depth of −z.
    """
    squared = _mean_drop(z, spacing) ** 2
    missing = np.isnan(z)
    squared[missing] = 0
    with np.errstate(under="ignore"):
        reach = np.nan_to_num(10 ** (-slope * np.exp(10**slope)))
    _spread(squared.ravel(), reach.ravel(), (~missing).ravel(), z.shape[1])
    with np.errstate(invalid="ignore"):
        depth = np.sqrt(_box_sum(squared) / _box_sum((~missing).astype(np.uint8)))
    return np.where(missing, np.nan, depth).astype(np.float32)


def _mean_drop(z: NDArray, spacing: NDArray) -> NDArray[np.float64]:
    network = downhill(z, np.zeros(z.shape, np.float32), spacing, leak=False)
    np.arctan(network.weight, out=network.weight)
    np.power(network.weight, np.float32(CONVERGENCE), out=network.weight)
    weight = network.accumulate(
        np.repeat(spacing.prod(axis=1, keepdims=True) * _FINE, z.shape[1], 1)
    )
    np.divide(_FINE**1.5, np.sqrt(weight, out=weight), out=weight)
    drop = network.accumulate(weight * z)
    drop /= network.accumulate(weight)
    drop -= z
    return drop


def _box_sum(values: NDArray) -> NDArray:
    """Over 3 × 3 cells. The border is 0, so nothing wraps round."""
    for axis in (0, 1):
        values = values + np.roll(values, 1, axis) + np.roll(values, -1, axis)
    return values


@njit(nogil=True, cache=True)
def _spread(value: NDArray, reach: NDArray, fresh: NDArray, width: int) -> None:
    """Sweep to and fro, passing on the values that are fresh, until none is."""
    moving, backwards = True, False
    while moving:
        moving = False
        for position in range(len(value)):
            cell = len(value) - 1 - position if backwards else position
            if not fresh[cell]:
                continue
            fresh[cell], own = False, value[cell]
            for k in range(9):
                other = np.uint64(cell + (k // 3 - 1) * width + k % 3 - 1)
                if reach[other] * own > value[other]:
                    value[other] = reach[other] * own
                    fresh[other] = moving = True
        backwards = not backwards
