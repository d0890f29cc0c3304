"""Depression filling: raise each cell to the lowest level from which water can leave.

The result is that of Wang and Liu (2006) without a minimum slope. Water leaves wherever it meets
no data. Cells are first grouped into the basins of their pits, so that only the far smaller graph
of basins needs sorting. As in Barnes (2016), a tile reduces to the passes between the cells of its
rim, and the same search then solves the graph of all the rims.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

_SLOTS = 1 << 14


class Passes(NamedTuple):
    """Water above ``height`` flows between the two nodes of each row of ``ends``. Node 0 is the sea."""

    ends: NDArray[np.int32]
    height: NDArray[np.float32]


class Spill(NamedTuple):
    """For each node, the first exit that rising water reaches and the level at which it does.

    ``passes`` joins the exits to each other just as the whole graph did.
    """

    exit: NDArray[np.int32]
    level: NDArray[np.float32]
    passes: Passes


def spill(passes: Passes, nodes: int, exits: int) -> Spill:
    """Flood a graph whose first ``exits`` nodes are exits, by Kruskal's algorithm."""
    order = np.argsort(passes.height)
    ends, height = passes.ends.take(order, axis=0), passes.height[order]
    outlet, level = np.full(nodes, -1, np.int32), np.full(nodes, -np.inf, np.float32)
    outlet[:exits] = np.arange(exits)
    lakes, joined = np.arange(nodes, dtype=np.int32), np.arange(exits, dtype=np.int32)
    kept = _flood(ends, height, lakes, joined, outlet, level)
    return Spill(outlet, level, Passes(ends[:kept].copy(), height[:kept].copy()))


@dataclass(frozen=True)
class Basins:
    """The cells of a window, by the pit or rim cell that they drain to."""

    z: NDArray[np.float32]
    label: NDArray[np.int32]
    spill: Spill

    @classmethod
    def of(cls, z: NDArray[np.float32], rows: NDArray, cols: NDArray) -> Basins:
        """``rows`` and ``cols`` list the outermost cells, and may leave out those that are NaN.

        They are nodes 1, 2, ... of ``spill.passes``.
        """
        ground = np.fmax(z, np.float32(-np.inf))
        label = np.full(z.shape, -1, np.int32)
        label[rows, cols] = np.arange(1, len(rows) + 1)
        label[np.isnan(z)] = 0
        steps = np.zeros(z.shape, np.int32)
        _downhill(ground, steps)
        count = _label(steps.ravel(), label.ravel(), len(rows) + 1)
        ends, height = np.empty((4 * z.size, 2), np.int32), np.empty(4 * z.size, np.float32)
        found = _passes(ground, label, np.zeros(_SLOTS, np.int32), ends, height)
        return cls(z, label, spill(Passes(ends[:found], height[:found]), count, len(rows) + 1))

    def filled(self, rim: NDArray[np.float32]) -> NDArray[np.float32]:
        """The filled window, given the filled level of each listed cell of the rim."""
        beyond = np.append(np.float32(-np.inf), rim)[self.spill.exit]
        return np.maximum(self.z, np.maximum(self.spill.level, beyond).take(self.label))


@njit(nogil=True, cache=True)
def _downhill(z: NDArray, steps: NDArray) -> None:
    """Point each cell at its lowest neighbour. Ties go to earlier cells, so there is no cycle."""
    width = z.shape[1]
    for i in range(z.shape[0] - 2):
        for j in range(width - 2):
            lowest, step = z[i, j], -width - 1
            for k in range(1, 9):
                other = z[i + k // 3, j + k % 3]
                if other < lowest:
                    lowest, step = other, (k // 3 - 1) * width + k % 3 - 1
            steps[i + 1, j + 1] = step


@njit(nogil=True, cache=True)
def _label(steps: NDArray, label: NDArray, count: int) -> int:
    for cell in range(len(label)):
        end = cell
        while label[end] < 0 and steps[end]:
            end += steps[end]
        if label[end] < 0:
            label[end] = count
            count += 1
        while cell != end:
            label[cell] = label[end]
            cell += steps[cell]
    return count


@njit(nogil=True, cache=True)
def _passes(z: NDArray, label: NDArray, recent: NDArray, ends: NDArray, height: NDArray) -> int:
    """List the lowest crossings between basins. A pair that drops out of ``recent`` just repeats."""
    found, (rows, cols) = 0, z.shape
    for i in range(rows):
        for j in range(cols):
            own = label[i, j]
            for k in range(5, 9):
                p, q = i + k // 3 - 1, j + k % 3 - 1
                if p == rows or q < 0 or q == cols or label[p, q] == own:
                    continue
                low, high = min(own, label[p, q]), max(own, label[p, q])
                level, slot = max(z[i, j], z[p, q]), (low * 40503 + high) & (_SLOTS - 1)
                seen = recent[slot]
                if seen < found and ends[seen, 0] == low and ends[seen, 1] == high:
                    height[seen] = min(height[seen], level)
                else:
                    ends[found, 0], ends[found, 1], height[found] = low, high, level
                    recent[slot] = found
                    found += 1
    return found


@njit(nogil=True, cache=True, inline="always")
def _root(parent: NDArray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@njit(nogil=True, cache=True)
def _flood(
    ends: NDArray, height: NDArray, lakes: NDArray, joined: NDArray, outlet: NDArray, level: NDArray
) -> int:
    """Moves the passes between exits to the front of ``ends`` and ``height``, and counts them."""
    kept = 0
    for edge in range(len(height)):
        a, b = _root(lakes, ends[edge, 0]), _root(lakes, ends[edge, 1])
        if outlet[a] > outlet[b]:
            a, b = b, a
        if outlet[b] < 0:
            lakes[max(a, b)] = min(a, b)
        elif outlet[a] < 0:
            outlet[a], level[a] = outlet[b], height[edge]
        else:
            first, second = _root(joined, outlet[a]), _root(joined, outlet[b])
            if first != second:
                joined[max(first, second)] = min(first, second)
                ends[kept, 0], ends[kept, 1], height[kept] = outlet[a], outlet[b], height[edge]
                kept += 1
    for node in range(len(lakes)):
        lake = _root(lakes, node)
        outlet[node], level[node] = outlet[lake], level[lake]
    return kept
