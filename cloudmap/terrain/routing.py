"""Flow routing: D8 (O'Callaghan and Mark 1984) and MFD (Freeman 1991).

The outermost cells of each array are only context: they pass nothing on. ``rank`` orders the cells
of flats, as ``flats.flat_rank`` gives it, and is 0 elsewhere.
"""

from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.terrain.derivatives import extrapolated
from cloudmap.terrain.flow import Network

Routing = Literal["mfd", "d8"]

CONVERGENCE = 1.1
"""Freeman's exponent."""

# The neighbours, clockwise from north.
_DOWN = (-1, -1, 0, 1, 1, 1, 0, -1)
_RIGHT = (0, 1, 1, 1, 0, -1, -1, -1)


def downhill(z: NDArray, rank: NDArray, spacing: NDArray, leak: bool) -> Network:
    """Links to every lower neighbour, weighted by the gradient.

    With ``leak``, a missing neighbour is extrapolated and its share is lost.
    """
    start = np.zeros(z.size + 1, np.uint32)
    target, weight = np.empty(8 * z.size, np.uint32), np.empty(8 * z.size, np.float32)
    per_metre = (1 / distances(spacing)).astype(np.float32)
    links = _link(z.ravel(), rank.ravel(), per_metre, leak, start, target, weight)
    return Network(start, target[:links], weight[:links])


def mfd(z: NDArray, rank: NDArray, spacing: NDArray) -> Network:
    """Shares go as the gradient to the power of 1.1."""
    network = downhill(z, rank, spacing, leak=True)
    np.power(network.weight, np.float32(CONVERGENCE), out=network.weight)
    return network


def d8(z: NDArray, rank: NDArray, spacing: NDArray) -> Network:
    """All flow takes the steepest link, on a tie the first clockwise from north.

    Cells beside a gap pass nothing on.
    """
    start, target = np.zeros(z.size + 1, np.uint32), np.empty(z.size, np.uint32)
    links = _link_steepest(z, rank, 1 / distances(spacing), start, target)
    return Network(start, target[:links], np.ones(links, np.float32))


def distances(spacing: NDArray[np.float64]) -> NDArray[np.float64]:
    """From each row's cells to their neighbours, clockwise from north, as (row, 8)."""
    return np.hypot(np.outer(spacing[:, 0], _RIGHT), np.outer(spacing[:, 1], _DOWN))


@njit(nogil=True, cache=True)
def _link(
    z: NDArray,
    rank: NDArray,
    per_metre: NDArray,
    leak: bool,
    start: NDArray,
    target: NDArray,
    weight: NDArray,
) -> int:
    rows = len(per_metre)
    width, links, one = len(z) // rows, np.uint64(0), np.uint64(1)
    for i in range(rows):
        for j in range(width):
            cell = np.uint64(i * width + j)
            centre, place = z[cell], rank[cell]
            if 0 < i < rows - 1 and 0 < j < width - 1 and centre == centre:
                for k in range(8):
                    step = np.uint64(_DOWN[k] * width + _RIGHT[k])
                    drop = centre - z[cell + step]
                    if place > 0:
                        drop = _flat_drop(drop, place - rank[cell + step])
                    elif drop != drop and leak:
                        drop = extrapolated(drop, centre - z[cell - step])
                    # Writing every link, and keeping only the right ones, avoids a branch that
                    # cannot be predicted. The floor keeps powers of the weight above 0.
                    target[links] = cell + step
                    weight[links] = max(drop * per_metre[i, k], np.float32(1e-25))
                    links += np.uint64(drop > 0)
            start[cell + one] = links
    return int(links)


@njit(nogil=True, cache=True)
def _flat_drop(drop: np.float32, rank_drop: np.float32) -> np.float32:
    return rank_drop if drop == 0 else drop


@njit(nogil=True, cache=True)
def _link_steepest(
    z: NDArray, rank: NDArray, per_metre: NDArray, start: NDArray, target: NDArray
) -> int:
    (rows, width), links = z.shape, 0
    steps, steepest = np.zeros(width, np.int64), np.zeros(width)
    for i in range(rows):
        for j in range(width):
            steps[j], steepest[j] = 0, 0.0
        for k in range(8 if 0 < i < rows - 1 else 0):
            own, other = z[i, 1:-1], z[i + _DOWN[k], 1 + _RIGHT[k] :]
            own_rank, other_rank = rank[i, 1:-1], rank[i + _DOWN[k], 1 + _RIGHT[k] :]
            step, scale = _DOWN[k] * width + _RIGHT[k], per_metre[i, k]
            for j in range(width - 2):
                drop = _flat_drop(own[j] - other[j], own_rank[j] - other_rank[j])
                gradient = drop * scale if drop == drop else np.inf
                steeper = gradient > steepest[j + 1]
                steps[j + 1] = step if steeper else steps[j + 1]
                steepest[j + 1] = gradient if steeper else steepest[j + 1]
        for j in range(width):
            target[links] = i * width + j + steps[j]
            links += 0 < steepest[j] < np.inf
            start[i * width + j + 1] = links
    return links
