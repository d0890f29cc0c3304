"""Drainage over flats: towards lower ground and away from higher (Barnes et al. 2014).

A cell is flat if it has no lower neighbour and touches no gap. Water crosses a flat down the rank
2 × (steps to its outlet) − (steps to its bank). One step nearer the outlet always lowers the rank,
so every cell of a filled DEM drains.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.errors import InputError

FARTHEST = 1 << 22
"""Steps across one flat. Ranks then stay whole numbers in float32."""

_FLAT, _BY_OUTLET, _BY_BANK = 1, 2, 4


def flat_steps(z: NDArray[np.float32], known: NDArray[np.float64]) -> NDArray[np.float64]:
    """The steps from each flat cell to an outlet and to a bank, as (2, y, x).

    They are 0 off the flats and infinite where there is no way. The outermost cells of ``z`` are
    only context. ``known`` has the result's shape: it holds the steps of any cells that are reached
    from beyond the window, and NaN elsewhere. It is overwritten and returned.
    """
    flat = np.zeros(z.shape, np.uint8)
    _find(z, flat)
    cells = np.flatnonzero(flat.view(np.bool_))
    kinds = _classify(z.ravel(), flat.ravel(), cells, z.shape[1])
    queue = np.empty(len(cells), np.int64)
    for steps, source in zip(known.reshape(2, -1), (_BY_OUTLET, _BY_BANK), strict=True):
        start = np.where(kinds & source, 1, np.fmin(steps[cells], np.inf))
        steps.fill(0)
        steps[cells] = start
        seeds = np.flatnonzero(np.isfinite(start))
        seeds = seeds[np.argsort(start[seeds])]
        _spread(steps, cells[seeds], start[seeds], queue, z.shape[1])
    return known


def flat_rank(steps: NDArray[np.float64]) -> NDArray[np.float32]:
    """The rank of each cell from its ``flat_steps``: positive on flats and 0 elsewhere."""
    if steps[0].max() > FARTHEST:
        raise InputError(
            f"The DEM has a flat that is over {FARTHEST:,} cells long. Set its water to nodata."
        )
    rank = 2 * steps[0] + (FARTHEST - np.minimum(steps[1], FARTHEST))
    return (rank * (steps[0] > 0)).astype(np.float32)


@njit(nogil=True, cache=True)
def _find(z: NDArray, flat: NDArray) -> None:
    for i in range(z.shape[0] - 2):
        for j in range(z.shape[1] - 2):
            level = True
            for k in range(9):
                level &= z[i + k // 3, j + k % 3] >= z[i + 1, j + 1]
            flat[i + 1, j + 1] = level


def _classify(z: NDArray, flat: NDArray, cells: NDArray, width: int) -> NDArray[np.uint8]:
    # Whether a cell of the context is flat is not known, so it must not pass for an outlet.
    edges = flat.reshape(-1, width)
    edges[[0, -1]] = edges[:, [0, -1]] = _FLAT
    kinds = np.zeros(len(cells), np.uint8)
    _neighbours(z, flat, cells, width, kinds)
    return kinds


@njit(nogil=True, cache=True)
def _neighbours(z: NDArray, flat: NDArray, cells: NDArray, width: int, kinds: NDArray) -> None:
    for n, cell in enumerate(cells):
        kind = 0
        for k in range(9):
            other = cell + (k // 3 - 1) * width + k % 3 - 1
            kind |= _BY_BANK * (z[other] > z[cell])
            kind |= _BY_OUTLET * ((z[other] == z[cell]) & (flat[other] == 0))
        kinds[n] = kind


@njit(nogil=True, cache=True)
def _spread(steps: NDArray, seeds: NDArray, start: NDArray, queue: NDArray, width: int) -> None:
    """A breadth-first search that takes in each of the sorted seeds when its turn comes."""
    seed, head, tail = 0, 0, 0
    while seed < len(seeds) or head < tail:
        if head == tail or (seed < len(seeds) and start[seed] <= steps[queue[head]]):
            cell = seeds[seed]
            seed += 1
        else:
            cell = queue[head]
            head += 1
        further = steps[cell] + 1
        for k in range(9):
            other = cell + (k // 3 - 1) * width + k % 3 - 1
            if steps[other] > further:
                steps[other] = further
                queue[tail] = other
                tail += 1
