"""Flow accumulation over a network of cells, such as ``routing`` makes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray


@dataclass(frozen=True)
class Network:
    """Cell c, counted in row order, sends flow along links ``start[c]`` to ``start[c + 1]``.

    Each link has a ``target`` cell and takes a share in proportion to its ``weight``.
    """

    start: NDArray[np.uint32]
    target: NDArray[np.uint32]
    weight: NDArray[np.float32]

    @cached_property
    def order(self) -> NDArray[np.uint32]:
        """Every cell, each before all that it drains to."""
        cells = len(self.start) - 1
        order = np.empty(cells, np.uint32)
        _sort(self.start, self.target, np.zeros(cells, np.uint8), np.empty_like(order), order)
        return order

    def accumulate(self, amount: NDArray[np.float64], known: NDArray | None = None) -> NDArray:
        """Add to each cell's ``amount``, in place, all that reaches it.

        Cells where ``known`` is not NaN have that total instead. Shares are rounded to whole
        numbers, whose sum is the same in any order: choose a small enough unit.
        """
        self._pass_on(amount, np.empty(0) if known is None else known, np.empty(0, np.bool_))
        return amount

    def between(self, amount: NDArray[np.float64], sources: NDArray, sinks: NDArray) -> Transit:
        """Only what is needed to carry totals from some cells to others. It overwrites ``amount``."""
        fed, feeding = np.zeros((2, amount.size), np.bool_)
        fed[sources] = feeding[sinks] = True
        self._pass_on(amount, np.empty(0), fed)
        moving = np.zeros(amount.size, np.bool_)
        _trace_back(self.start, self.target, self.order[fed[self.order]], feeding, moving)
        cells = np.flatnonzero(moving)
        counts = (self.start[cells + 1] - self.start[cells]).astype(np.int64)
        links = np.repeat(self.start[cells] - counts.cumsum() + counts, counts)
        links += np.arange(len(links))
        kept = moving.copy()
        kept[sources] = kept[sinks] = kept[self.target[links]] = True
        nodes, number = np.flatnonzero(kept), np.empty(amount.size, np.uint32)
        number[nodes] = np.arange(len(nodes))
        start = np.zeros(len(nodes) + 1, np.uint32)
        start[number[cells] + 1] = counts
        parts = start.cumsum(dtype=np.uint32), number[self.target[links]], self.weight[links]
        return Transit(*parts, amount.ravel()[nodes], number[sources], number[sinks])

    def _pass_on(self, amount: NDArray, known: NDArray, held: NDArray) -> None:
        links = self.start, self.target, self.weight
        _accumulate(*links, self.order, known.ravel(), held, amount.reshape(-1))


class Transit(NamedTuple):
    """The part of a network between sources and sinks. ``amount`` includes what the rest sends."""

    start: NDArray[np.uint32]
    target: NDArray[np.uint32]
    weight: NDArray[np.float32]
    amount: NDArray[np.float64]
    sources: NDArray[np.uint32]
    sinks: NDArray[np.uint32]

    def carry(self, totals: NDArray) -> NDArray[np.float64]:
        """The totals of the sinks, given those of the sources that are not NaN."""
        known = np.full(len(self.amount), np.nan)
        known[self.sources] = totals
        network = Network(self.start, self.target, self.weight)
        return network.accumulate(self.amount.copy(), known)[self.sinks]


def area_unit(cell_area: float) -> float:
    """The m² in which areas are accumulated: a power of 2, near a four-millionth of a cell."""
    return 2.0 ** (math.floor(math.log2(cell_area)) - 22)


@njit(nogil=True, cache=True)
def _sort(start: NDArray, target: NDArray, donors: NDArray, stack: NDArray, order: NDArray) -> None:
    """Kahn's algorithm, in one scan: a cell behind the scan is placed as soon as it is free."""
    one = np.uint32(1)
    for cell in target:
        donors[cell] += 1
    placed = 0
    for scan in range(len(order)):
        stack[0], waiting = scan, int(donors[scan] == 0)
        while waiting:
            waiting -= 1
            cell = stack[waiting]
            order[placed] = cell
            placed += 1
            for link in range(start[cell], start[cell + one]):
                below = target[np.uint32(link)]
                donors[below] -= 1
                stack[waiting] = below
                waiting += (donors[below] == 0) & (below < scan)


@njit(nogil=True, cache=True, error_model="numpy")
def _accumulate(
    start: NDArray,
    target: NDArray,
    weight: NDArray,
    order: NDArray,
    known: NDArray,
    held: NDArray,
    total: NDArray,
) -> None:
    """Cells that are ``held`` pass nothing on, and all below them become held too."""
    for cell in order:
        if len(known) and known[cell] == known[cell]:
            total[cell] = known[cell]
        first, last = start[cell], start[cell + np.uint32(1)]
        if len(held) and held[cell]:
            for link in range(first, last):
                held[target[np.uint32(link)]] = True
        elif last - first == 1:
            total[target[first]] += total[cell]
        else:
            weights = 0.0
            for link in range(first, last):
                weights += weight[np.uint32(link)]
            share = total[cell] / weights
            for link in range(first, last):
                total[target[np.uint32(link)]] += np.rint(share * weight[np.uint32(link)])


@njit(nogil=True, cache=True)
def _trace_back(
    start: NDArray, target: NDArray, cells: NDArray, feeding: NDArray, moving: NDArray
) -> None:
    """Among cells in flow order, mark as ``moving`` those that drain to one that is ``feeding``."""
    for cell in cells[::-1]:
        for link in range(start[cell], start[cell + np.uint32(1)]):
            moving[cell] |= feeding[target[np.uint32(link)]]
        feeding[cell] |= moving[cell]
