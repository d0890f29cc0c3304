"""The downslope distance gradient (Hjerdt et al. 2004)."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.terrain.flow import Network


def downslope_gradient(
    z: NDArray, network: Network, spacing: NDArray, drop: float
) -> NDArray[np.float32]:
    """``drop`` over the distance along a D8 network in which a cell's water falls that far.

    The last step is interpolated. As in SAGA, a path that leaves the DEM sooner counts with the
    length that it has. The result is NaN for a cell that drains to no other.
    """
    below = np.arange(z.size, dtype=np.uint32)
    below[np.diff(network.start) > 0] = network.target
    jump, length = below.copy(), np.zeros(z.size)
    _measure(below, network.order, spacing, np.zeros(z.size, np.int32), jump, length)
    out = np.empty(z.shape, np.float32)
    _descend(z.ravel(), below, jump, length, float(drop), out.reshape(-1))
    return out


@njit(nogil=True, cache=True)
def _measure(
    below: NDArray, order: NDArray, spacing: NDArray, depth: NDArray, jump: NDArray, length: NDArray
) -> None:
    """Each cell's distance to its outlet, and a skew-binary shortcut down its path (Myers 1983).

    With the shortcuts a search takes logarithmic time, however long the paths of a plain are.
    """
    width = len(below) // len(spacing)
    for cell in order[::-1]:
        parent = below[cell]
        if parent == cell:
            continue
        row = cell // width
        down = parent // width - row
        right = np.int64(parent) - np.int64(cell) - down * width
        step = math.sqrt((right * spacing[row, 0]) ** 2 + (down * spacing[row, 1]) ** 2)
        length[cell], depth[cell] = length[parent] + step, depth[parent] + 1
        far = jump[parent]
        if depth[parent] - depth[far] == depth[far] - depth[jump[far]]:
            jump[cell] = jump[far]


@njit(nogil=True, cache=True)
def _descend(
    z: NDArray, below: NDArray, jump: NDArray, length: NDArray, drop: float, out: NDArray
) -> None:
    for cell in range(len(z)):
        goal, last = z[cell] - drop, np.uint32(cell)
        while below[last] != last and z[below[last]] > goal:
            last = jump[last] if z[jump[last]] > goal else below[last]
        distance, end = length[cell] - length[last], below[last]
        if end != last:
            distance += (length[last] - length[end]) * (z[last] - goal) / (z[last] - z[end])
        out[cell] = drop / distance if distance > 0 else np.nan
