"""Resample pixels to cells, by the area that each pixel shares with a cell's footprint.

A box of one pixel's size gives bilinear interpolation and a larger one the average, so one rule
serves refining, coarsening and sources that need both. Missing pixels carry no weight. A cell has
a value if a valid pixel lies under its centre, or has its own centre inside the cell.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.grid import Window
from cloudmap.sources.footprints import STEP, Footprints

_FAR = 1 << 30
_Boxes = tuple[int, int, NDArray, NDArray, int, int]
"""The row and column of the first pixel in hand, then the footprints' centre, half and phase."""


def resample(
    values: NDArray[np.float32], held: Window, boxes: Footprints, classes: bool
) -> NDArray[np.float32]:
    """Resample the pixels of the window ``held``. Classes take the mode, the lowest code on a tie."""
    out = np.full(boxes.centre.shape[1:], np.nan, np.float32)
    geometry = boxes.centre, boxes.half, *boxes.phase
    if classes:
        _mode(values, (held.row, held.col, *geometry), out)
        return out
    row, col, todo = boxes.cover.row, boxes.cover.col, np.ones(out.shape, bool)
    if not boxes.stencil:
        boxes.stencil[:] = _stencil(row, col, *geometry)  # whole, since threads share it
    first, share = boxes.stencil
    _bilinear(values, held.row - row, held.col - col, first, share, out, todo)
    _average(values, (held.row, held.col, *geometry), out, np.flatnonzero(todo))
    return out


@njit(nogil=True, cache=True, inline="always")
def _box(boxes: _Boxes, i: int, j: int) -> tuple[float, float, float, float]:
    """A cell's centre among the pixels in hand, down and across, and half its height and width."""
    row, col, centre, half, i0, j0 = boxes
    p, q = (i + i0) // STEP, (j + j0) // STEP
    return centre[0, i, j] - row, centre[1, i, j] - col, half[0, p, q], half[1, p, q]


@njit(nogil=True, cache=True, inline="always")
def _span(centre: float, half: float, length: int) -> tuple[int, int]:
    return max(math.floor(centre - half), 0), min(math.ceil(centre + half), length)


@njit(nogil=True, cache=True, inline="always")
def _share(pixel: int, centre: float, half: float) -> float:
    return min(pixel + 1.0, centre + half) - max(float(pixel), centre - half)


@njit(nogil=True, cache=True, inline="always")
def _claims(pixel: int, centre: float, half: float) -> bool:
    reach = max(half, 0.5)
    return -reach < pixel + 0.5 - centre <= reach


@njit(nogil=True, cache=True, error_model="numpy")
def _stencil(
    row: int, col: int, centre: NDArray, half: NDArray, i0: int, j0: int
) -> tuple[NDArray, NDArray]:
    """For boxes on two by two pixels, as nearly all are when refining, along each axis: the first
    pixel, counted from (row, col), and the share of the second. Other boxes get a pixel far away.
    """
    first, share = np.empty(centre.shape, np.int32), np.empty(centre.shape, np.float32)
    for axis in range(2):
        origin = col if axis else row
        for i in range(centre.shape[1]):
            halves = half[axis, (i + i0) // STEP]
            for j in range(centre.shape[2]):
                place, reach = centre[axis, i, j] - origin, max(halves[(j + j0) // STEP], 0.5)
                low = np.floor(place - reach)
                beyond = place + reach - (low + 1)
                first[axis, i, j] = low if 0 < beyond <= 1 and low < _FAR else _FAR
                share[axis, i, j] = beyond / (2 * reach)
    return first, share


@njit(nogil=True, cache=True)
def _bilinear(
    values: NDArray, row: int, col: int, first: NDArray, share: NDArray, out: NDArray, todo: NDArray
) -> None:
    """Settle the cells whose four pixels are all valid or all missing."""
    last_row, last_col, one = (
        np.uint64(len(values) - 1),
        np.uint64(values.shape[1] - 1),
        np.uint64(1),
    )
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            p, q = np.uint64(first[0, i, j] - row), np.uint64(first[1, i, j] - col)
            if p < last_row and q < last_col:
                nw, ne, sw, se = (
                    values[p, q],
                    values[p, q + one],
                    values[p + one, q],
                    values[p + one, q + one],
                )
                north, south = nw + (ne - nw) * share[1, i, j], sw + (se - sw) * share[1, i, j]
                out[i, j] = mean = north + (south - north) * share[0, i, j]
                todo[i, j] = mean != mean and (nw == nw or ne == ne or sw == sw or se == se)


@njit(nogil=True, cache=True, error_model="numpy")
def _average(values: NDArray, boxes: _Boxes, out: NDArray, cells: NDArray) -> None:
    for cell in cells:
        i, j = divmod(cell, out.shape[1])
        v, u, hv, hu = _box(boxes, i, j)
        if math.isnan(v + u):
            continue
        hv, hu = max(hv, 0.5), max(hu, 0.5)
        top, bottom = _span(v, hv, values.shape[0])
        left, right = _span(u, hu, values.shape[1])
        total, weight, claimed = 0.0, 0.0, False
        for p in range(top, bottom):
            height, near = _share(p, v, hv), _claims(p, v, hv)
            for q in range(left, right):
                value = values[np.uint64(p), np.uint64(q)]
                if value == value:
                    area = height * _share(q, u, hu)
                    total += area * value
                    weight += area
                    claimed |= near & _claims(q, u, hu)
        if claimed:
            out[i, j] = total / weight


@njit(nogil=True, cache=True, error_model="numpy")
def _mode(values: NDArray, boxes: _Boxes, out: NDArray) -> None:
    half = boxes[3]
    most = (int(2 * half[0].max()) + 3) * (int(2 * half[1].max()) + 3)
    codes, areas = np.empty(min(most, values.size), np.float32), np.empty(min(most, values.size))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            v, u, hv, hu = _box(boxes, i, j)
            if math.isnan(v + u):
                continue
            # A cell about as small as a pixel takes the one under its centre.
            if max(hv, hu) < 0.51:
                v, u, hv, hu = math.floor(v) + 0.5, math.floor(u) + 0.5, 0.5, 0.5
            top, bottom = _span(v, hv, values.shape[0])
            left, right = _span(u, hu, values.shape[1])
            found, claimed = 0, False
            for p in range(top, bottom):
                for q in range(left, right):
                    code = values[p, q]
                    if code == code:
                        k = 0
                        while k < found and codes[k] != code:
                            k += 1
                        if k == found:
                            codes[k], areas[k] = code, 0.0
                            found += 1
                        areas[k] += _share(p, v, hv) * _share(q, u, hu)
                        claimed |= _claims(p, v, hv) & _claims(q, u, hu)
            if claimed:
                best = 0
                for k in range(1, found):
                    if areas[k] > areas[best] or (
                        areas[k] == areas[best] and codes[k] < codes[best]
                    ):
                        best = k
                out[i, j] = codes[best]
