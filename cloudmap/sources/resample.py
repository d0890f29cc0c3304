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


def resample(
    values: NDArray[np.float32], held: Window, boxes: Footprints, classes: bool
) -> NDArray[np.float32]:
    """Resample the pixels of the window ``held``. Classes take the mode, the lowest code on a tie."""
    out = np.full(boxes.centre.shape[1:], np.nan, np.float32)
    kernel = _mode if classes else _average
    kernel(values, held.row, held.col, boxes.centre, boxes.half, *boxes.phase, out)
    return out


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


@njit(nogil=True, cache=True, inline="always")
def _pair(values: NDArray, row: int, col: int) -> tuple[float, float]:
    return values[np.uint64(row), np.uint64(col)], values[np.uint64(row), np.uint64(col + 1)]


@njit(nogil=True, cache=True, error_model="numpy")
def _average(
    values: NDArray,
    row: int,
    col: int,
    centre: NDArray,
    half: NDArray,
    i0: int,
    j0: int,
    out: NDArray,
) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            v, u = centre[0, i, j] - row, centre[1, i, j] - col
            if math.isnan(v + u):
                continue
            hv = max(half[0, (i + i0) // STEP, (j + j0) // STEP], 0.5)
            hu = max(half[1, (i + i0) // STEP, (j + j0) // STEP], 0.5)
            top, bottom = _span(v, hv, values.shape[0])
            left, right = _span(u, hu, values.shape[1])
            if bottom - top == 2 and right - left == 2:
                # The usual case when refining, unrolled. It gives the very sums of the loop below.
                nw, ne = _pair(values, top, left)
                sw, se = _pair(values, top + 1, left)
                north, south = top + 1.0 - (v - hv), v + hv - (top + 1.0)
                west, east = left + 1.0 - (u - hu), u + hu - (left + 1.0)
                a, b, c, d = north * west, north * east, south * west, south * east
                mean = (a * nw + b * ne + c * sw + d * se) / (a + b + c + d)
                if mean == mean and max(north, south, west, east) <= 1:
                    out[i, j] = mean
                    continue
                if (nw != nw) & (ne != ne) & (sw != sw) & (se != se):
                    continue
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
def _mode(
    values: NDArray,
    row: int,
    col: int,
    centre: NDArray,
    half: NDArray,
    i0: int,
    j0: int,
    out: NDArray,
) -> None:
    most = (int(2 * half[0].max()) + 3) * (int(2 * half[1].max()) + 3)
    codes, areas = np.empty(min(most, values.size), np.float32), np.empty(min(most, values.size))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            v, u = centre[0, i, j] - row, centre[1, i, j] - col
            if math.isnan(v + u):
                continue
            hv = half[0, (i + i0) // STEP, (j + j0) // STEP]
            hu = half[1, (i + i0) // STEP, (j + j0) // STEP]
            if (
                max(hv, hu) < 0.51
            ):  # a cell about as small as a pixel takes the one under its centre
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
