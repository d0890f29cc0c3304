"""The base level of the channel network, as SAGA defines it.

Arrays are whole filled DEMs with a border of one missing cell.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.grid import Window
from cloudmap.terrain.flow import Network
from cloudmap.terrain.routing import distances
from cloudmap.terrain.taps import blocks

TOLERANCE = 1e-4
"""The base level is solved until no sweep moves a cell by this many metres."""

_BLOCK = 16
_OVERSHOOT = 1.92


def strahler_order(network: Network) -> NDArray[np.uint8]:
    """Of each cell of a D8 network, in row order. A cell that nothing drains to has order 1."""
    order = np.ones(len(network.order), np.uint8)
    _strahler(network.start, network.target, network.order, np.zeros_like(order), order)
    return order


def base_level(z: NDArray, channels: NDArray[np.bool_], spacing: NDArray) -> NDArray[np.float32]:
    """A surface b through the channels: elsewhere b = min(z, the neighbours' b weighted by 1/distance).

    Land that has no channel, such as a small island, gets the elevation of its lowest cell.
    """
    from scipy import ndimage

    land, count = ndimage.label(~np.isnan(z), np.ones((3, 3)))
    lowest, drained = np.full(count + 1, np.inf, np.float32), np.zeros(count + 1, np.bool_)
    np.minimum.at(lowest, land.ravel(), np.nan_to_num(z.ravel()))
    drained[land[channels]], lowest[0] = True, np.nan
    fixed = np.where(drained[land], np.where(channels, z, np.nan), lowest[land])
    return _solve(z, fixed, 1 / distances(spacing)[len(z) // 2]).astype(np.float32)


def _solve(z: NDArray, fixed: NDArray, weights: NDArray) -> NDArray[np.float64]:
    """Start from the solution on a grid of half the size, which settles the long ranges quickly."""
    level = z.astype(np.float64)
    if max(z.shape) > _BLOCK:
        coarse = _solve(_halve(z), _halve(fixed), weights)
        inner = level[1:-1, 1:-1]
        guess = coarse[1:, 1:].repeat(2, 0).repeat(2, 1)[: inner.shape[0], : inner.shape[1]]
        np.minimum(inner, guess, out=inner)
    free = np.isnan(fixed) & ~np.isnan(z)
    np.copyto(level, fixed, where=~free)
    # Over-relaxing the steps of the guess would turn them into broad errors, which fade slowly.
    for overshoot, sweeps in ((1.0, 6.0), (_OVERSHOOT, np.inf)):
        active = np.ones([-(-length // _BLOCK) + 2 for length in z.shape], np.bool_)
        _relax(level, z, free, weights, active, overshoot, sweeps)
    return level


def _halve(values: NDArray) -> NDArray:
    """The mean of each 2 × 2 cells within the border, with a border of its own."""
    height, width = ((length - 1) // 2 for length in values.shape)
    halving = blocks(Window(0, 0, height, width), 2)
    coarse = halving.average(values[halving.source.shift(1, 1).slices])
    return np.pad(coarse, 1, constant_values=np.nan)


@njit(nogil=True, cache=True)
def _strahler(
    start: NDArray, target: NDArray, cells: NDArray, top: NDArray, order: NDArray
) -> None:
    for cell in cells:
        if start[cell] < start[cell + 1]:
            below = target[start[cell]]
            order[below] = max(order[below], order[cell] + (order[cell] == top[below]))
            top[below] = max(top[below], order[cell])


@njit(nogil=True, cache=True)
def _relax(
    level: NDArray,
    z: NDArray,
    free: NDArray,
    weights: NDArray,
    active: NDArray,
    overshoot: float,
    sweeps: float,
) -> None:
    """Projected over-relaxation, of only the blocks in or beside which something still moves."""
    moving = True
    while moving and sweeps > 0:
        moving, sweeps = False, sweeps - 1
        for p in range(1, active.shape[0] - 1):
            for q in range(1, active.shape[1] - 1):
                if not active[p, q]:
                    continue
                active[p, q] = False
                row, col = (p - 1) * _BLOCK, (q - 1) * _BLOCK
                if _sweep(level, z, free, weights, overshoot, row, col) > TOLERANCE:
                    moving = True
                    for k in range(9):
                        active[p + k // 3 - 1, q + k % 3 - 1] = True


@njit(nogil=True, cache=True, error_model="numpy")
def _sweep(
    level: NDArray,
    z: NDArray,
    free: NDArray,
    weights: NDArray,
    overshoot: float,
    row: int,
    col: int,
) -> float:
    moved, one = 0.0, np.uint64(1)
    north, corner, east = weights[0], weights[1], weights[2]
    scale = 1 / (2 * north + 4 * corner + 2 * east)
    for first in range(2):  # alternate cells, so that none has to wait for the one before
        for i in range(row, min(row + _BLOCK, z.shape[0])):
            for column in range(col + first, min(col + _BLOCK, z.shape[1]), 2):
                r, c = np.uint64(i), np.uint64(column)
                if not free[r, c]:
                    continue
                above, below = r - one, r + one
                corners = level[above, c - one] + level[above, c + one]
                corners += level[below, c - one] + level[below, c + one]
                mean = corner * corners + north * (level[above, c] + level[below, c])
                mean = (mean + east * (level[r, c - one] + level[r, c + one])) * scale
                if mean != mean:
                    mean = _mean_by_gap(level, weights, i, column)
                new = min(level[r, c] + overshoot * (mean - level[r, c]), z[r, c])
                moved = max(moved, abs(new - level[r, c]))
                level[r, c] = new
    return moved


@njit(nogil=True, cache=True)
def _mean_by_gap(level: NDArray, weights: NDArray, i: int, j: int) -> float:
    total, share = 0.0, 0.0
    for k in range(9):
        down, right = k // 3 - 1, k % 3 - 1
        value = level[i + down, j + right]
        if k != 4 and value == value:
            weight = weights[1 + abs(right) - abs(down)]
            total += weight * value
            share += weight
    return total / share if share else level[i, j]
