"""Separable linear filters, which do all the smoothing and resampling of terrain.

A filter is given by its taps along each axis. Sums are taken in float64 and in a fixed order, so a
cell has the same value in any window, and a level surface stays exactly level.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.grid import Window


@dataclass(frozen=True)
class Taps:
    """Along one axis: output i = Σₖ weights[i, k] × input[start[i] + k]."""

    start: NDArray[np.int64]
    weights: NDArray[np.float64]

    @classmethod
    def gather(cls, index: NDArray, weights: NDArray) -> Taps:
        """From (output, tap) arrays, whose indices may repeat and come in any order."""
        weights = np.broadcast_to(weights, index.shape)
        used = weights != 0
        start = np.where(used, index, index.max()).min(axis=1)
        place = np.where(used, index - start[:, None], 0)
        count, width = len(start), int(place.max()) + 1
        slots = place + width * np.arange(count)[:, None]
        summed = np.bincount(slots.ravel(), weights.ravel(), count * width)
        return cls(start, summed.reshape(count, width).astype(np.float64))

    @property
    def index(self) -> NDArray[np.int64]:
        return self.start[:, None] + np.arange(self.weights.shape[1])

    @property
    def span(self) -> tuple[int, int]:
        """The first input that it reads, and how many."""
        first = int(self.start.min())
        return first, int(self.start.max()) - first + self.weights.shape[1]

    def after(self, inner: Taps) -> Taps:
        """This filter applied to the output of another, which has a row for each of ``index.flat``."""
        weights = self.weights.reshape(-1, 1) * inner.weights
        return Taps.gather(*(a.reshape(len(self.start), -1) for a in (inner.index, weights)))


@dataclass(frozen=True)
class Filter:
    """Taps down the rows and along the columns. Its methods take the cells of ``source``."""

    rows: Taps
    cols: Taps

    @property
    def source(self) -> Window:
        (row, height), (col, width) = self.rows.span, self.cols.span
        return Window(row, col, height, width)

    def average(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """The weighted mean of the valid inputs; NaN where none has any weight."""
        out = np.empty((len(self.rows.start), len(self.cols.start)), np.float32)
        self._run(values, np.empty((0, 0), np.float32), out)
        return out

    def add_up(self, values: NDArray, gaps: NDArray, out: NDArray[np.float32]) -> None:
        """Write the weighted sum plus ``gaps``, which is 0 or NaN, to ``out``. Missing inputs are 0."""
        self._run(values, gaps, out)

    def add_up_at(self, values: NDArray[np.float32], rows: NDArray, cols: NDArray) -> NDArray:
        """Exactly what ``add_up`` gives at some outputs, for (layer, y, x) values, as (layer, cell)."""
        down = (self.rows.index - self.source.row)[rows]
        along = (self.cols.index - self.source.col)[cols]
        near = np.nan_to_num(values[:, down[:, :, None], along[:, None, :]])
        across = sum(
            near[..., k] * weight[:, None] for k, weight in enumerate(self.cols.weights[cols].T)
        )
        total = sum(
            np.asarray(across)[..., k] * weight
            for k, weight in enumerate(self.rows.weights[rows].T)
        )
        return np.asarray(total, np.float32)

    def _run(self, values: NDArray, gaps: NDArray, out: NDArray) -> None:
        source = self.source
        if values.shape != source.shape:
            raise ValueError(f"values of shape {values.shape} do not cover {source}")
        _filter(
            np.ascontiguousarray(values),
            self.rows.start - source.row,
            self.rows.weights,
            (self.cols.start - source.col).astype(np.uint64),
            np.ascontiguousarray(self.cols.weights.T),
            gaps,
            out,
        )


def mirror(index: NDArray, length: int) -> NDArray:
    """Reflect positions into an axis, without repeating its end cells.

    >>> mirror(np.arange(-2, 6), 4).tolist()
    [2, 1, 0, 1, 2, 3, 2, 1]
    """
    period = max(2 * length - 2, 1)
    folded = index % period
    return np.minimum(folded, period - folded)


def spline(position: NDArray[np.float64]) -> tuple[NDArray, NDArray]:
    """The cells and weights of a cubic B-spline without prefilter, each as (position, 4)."""
    cell = np.floor(position)
    t = position - cell
    u = 1 - t
    weights = np.stack([u * u * u, 4 - 3 * t * t * (1 + u), 4 - 3 * u * u * (1 + t), t * t * t], 1)
    return cell.astype(np.int64)[:, None] + np.arange(-1, 3), weights / 6


def blocks(window: Window, factor: int) -> Filter:
    """Equal weights on the factor × factor finer cells in each cell of a window."""
    rows, cols = (
        Taps(factor * np.arange(first, first + count), np.ones((count, factor)))
        for first, count in window_axes(window)
    )
    return Filter(rows, cols)


def window_axes(window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
    """The first position and the count of a window's rows, and of its columns."""
    return (window.row, window.height), (window.col, window.width)


@njit(nogil=True, cache=True, error_model="numpy")
def _filter(
    values: NDArray,
    row_start: NDArray,
    row_weights: NDArray,
    col_start: NDArray,
    col_weights: NDArray,
    gaps: NDArray,
    out: NDArray,
) -> None:
    # Rows filtered along their length wait in a ring that stays in cache. Plane 0 is for the values
    # and plane 1 for their validity.
    normalise = len(gaps) == 0
    taps, width, planes = row_weights.shape[1], out.shape[1], 2 if normalise else 1
    ring = np.empty((planes, taps, width))
    held = np.empty(taps, np.int64)
    line, total = np.empty(values.shape[1]), np.empty((planes, width))
    for k in range(taps):
        held[k] = -1
    for i in range(out.shape[0]):
        for plane in range(planes):
            for j in range(width):
                total[plane, j] = 0.0
        for k in range(taps):
            row, weight = row_start[i] + k, row_weights[i, k]
            slot = row % taps
            if weight == 0:
                continue
            for plane in range(planes):
                across, sums = ring[plane, slot], total[plane]
                if held[slot] != row:
                    for j in range(len(line)):
                        value = values[row, j]
                        line[j] = (1.0 if plane else value) if value == value else 0.0
                    _along(line, col_start, col_weights, across)
                for j in range(width):
                    sums[j] += across[j] * weight
            held[slot] = row
        if normalise:
            for j in range(width):
                out[i, j] = total[0, j] / total[1, j]
        else:
            for j in range(width):
                out[i, j] = total[0, j] + gaps[i, j]


@njit(nogil=True, cache=True)
def _along(line: NDArray, start: NDArray, weights: NDArray, out: NDArray) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for k in range(len(weights)):
        shifted, weight = line[k:], weights[k]
        for j in range(len(out)):
            out[j] += shifted[start[j]] * weight[j]
