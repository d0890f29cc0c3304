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


def flat_steps(
    z: NDArray[np.float32], rim: NDArray[np.intp], given: NDArray
) -> NDArray[np.float32]:
    """The steps from each flat cell to an outlet and to a bank, as (2, y, x).

    They are 0 off the flats and infinite where there is no way. The outermost cells of ``z`` are
    only context. ``rim`` lists cells, in row order, that may be reached from beyond the window, and
    ``given`` their steps as (2, cell), NaN where those are not known.
    """
    # Whether a cell of the context is flat is not known, so it must not pass for an outlet.
    flat, steps = np.ones(z.shape, np.bool_), np.zeros((2, *z.shape), np.float32)
    _find(z, flat)
    _start(z, flat, steps[0], steps[1])
    queue = np.empty(z.size, np.uint32)
    for plane, known in zip(steps.reshape(2, -1), given, strict=True):
        beside = np.flatnonzero(plane == 1)
        better = np.flatnonzero(known < plane[rim])
        better = better[np.argsort(known[better])]
        plane[rim[better]] = known[better]
        seeds = np.concatenate([beside, rim[better]])
        _spread(plane, seeds, plane[seeds], queue, z.shape[1])
    return steps


def flat_rank(steps: NDArray[np.float32]) -> NDArray[np.float32]:
    """The rank of each cell from its ``flat_steps``: positive on flats and 0 elsewhere."""
    if steps[0].max() > FARTHEST:
        raise InputError(
            f"The DEM has a flat that is over {FARTHEST:,} cells long. Set its water to nodata."
        )
    rank = 2 * steps[0] + (FARTHEST - np.minimum(steps[1], FARTHEST))
    return rank * (steps[0] > 0)


@njit(nogil=True, cache=True)
def _find(z: NDArray, flat: NDArray) -> None:
    for i in range(z.shape[0] - 2):
        for j in range(z.shape[1] - 2):
            level = True
            for k in range(9):
                level &= z[i + k // 3, j + k % 3] >= z[i + 1, j + 1]
            flat[i + 1, j + 1] = level


@njit(nogil=True, cache=True)
def _start(z: NDArray, flat: NDArray, to_outlet: NDArray, to_bank: NDArray) -> None:
    for i in range(z.shape[0] - 2):
        for j in range(z.shape[1] - 2):
            own, outlet, bank = z[i + 1, j + 1], False, False
            for k in range(9):
                other = z[i + k // 3, j + k % 3]
                outlet |= (other == own) & ~flat[i + k // 3, j + k % 3]
                bank |= other > own
            near, far = (1.0, np.inf) if flat[i + 1, j + 1] else (0.0, 0.0)
            to_outlet[i + 1, j + 1] = near if outlet else far
            to_bank[i + 1, j + 1] = near if bank else far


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
        further = steps[np.uint64(cell)] + np.float32(1)
        for k in range(9):
            other = np.uint64(cell + (k // 3 - 1) * width + k % 3 - 1)
            if steps[other] > further:
                steps[other] = further
                queue[tail] = other
                tail += 1
