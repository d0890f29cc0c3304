"""Valley bottom and ridge top flatness, MRVBF and MRRTF (Gallant and Dowling 2003).

Steps 1 and 2 use the DEM. Each later step smooths the grid of the one before, takes the slope from
that, and keeps every third cell, counting from the south-west, to rank elevations in.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.grid import Grid, Window
from cloudmap.terrain.taps import Filter, Taps, spline, window_axes

FIRST_RADIUS, RADIUS = 3, 6
"""Elevations are ranked among the cells nearer than this, in the first step and in the others."""

_REACH = np.arange(-5, 6)


def thinnings(grid: Grid) -> int:
    """How often cells are thinned, until one is as large as the grid's diagonal."""
    diagonal = math.hypot(grid.height - 1, grid.width - 1)
    return next(count for count in range(40) if 3**count >= diagonal)


def thinned(grid: Grid) -> Grid:
    """Every third cell, and as in SAGA one more to the north and east, which is at first missing."""
    height, width = (grid.height - 1) // 3 + 2, (grid.width - 1) // 3 + 2
    dx, dy = 3 * grid.dx, 3 * grid.dy
    left, top = grid.left - grid.dx, grid.bounds[1] - grid.dy + height * dy
    return replace(grid, left=left, top=top, dx=dx, dy=dy, height=height, width=width)


def smoothing(grid: Grid, window: Window, step: int) -> Filter:
    """Weights of exp(−(ρ/3)²) on a grid: for a window of it (step 1), or of its thinning (step 3).

    Cells that lie off the grid get no weights.
    """
    first_row = grid.height - 1 - step * ((thinned(grid) if step > 1 else grid).height - 1)
    taps = []
    for first, (a, n), length in zip(
        (first_row, 0), window_axes(window), grid.window.shape, strict=True
    ):
        centre = first + step * np.arange(a, a + n)
        inside = np.where((centre >= 0) & (centre < length), 1.0, 0.0)
        taps.append(Taps(centre + _REACH[0], np.outer(inside, np.exp(-((_REACH / 3) ** 2)))))
    return Filter(*taps)


def interpolation(base: Grid, level: Grid, window: Window) -> Filter:
    """A cubic B-spline from a thinned grid to a window of the base."""
    step = round(level.dx / base.dx)
    axes = zip((base.height - 1 - step * (level.height - 1), 0), window_axes(window), strict=True)
    places = ((np.arange(a, a + n) - first) / step for first, (a, n) in axes)
    return Filter(*(Taps.gather(*spline(place)) for place in places))


def extended(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """All but the outermost cells, with each gap set to the mean of its valid neighbours."""
    inner = values[1:-1, 1:-1]
    if not (gaps := np.isnan(inner)).any():
        return inner
    box = Filter(*(Taps(np.arange(length), np.ones((length, 3))) for length in inner.shape))
    return np.where(gaps, box.average(values), inner)


def lower_share(z: NDArray[np.float32], radius: int) -> NDArray[np.float32]:
    """The share of other valid cells within a radius that are lower, but for ``radius`` outer cells.

    It is NaN for a cell that is missing or alone.
    """
    rows, cols = np.indices((2 * radius + 1,) * 2) - radius
    near = (rows**2 + cols**2 < radius**2) & ((rows != 0) | (cols != 0))
    out = np.empty((z.shape[0] - 2 * radius, z.shape[1] - 2 * radius), np.float32)
    _rank(np.ascontiguousarray(z), np.argwhere(near).copy(), radius, out)
    return out


def flatness(steps: Iterable[tuple[NDArray, NDArray]], threshold: float) -> NDArray[np.float32]:
    """MRVBF and MRRTF as (2, y, x), from each step's slope in percent S and ``lower_share`` P.

    With N(x; t, p) = 1/(1 + (x/t)ᵖ), at step L:

    - flatness C = ∏ N(S; threshold/2ᴸ⁻¹, 4) over the steps so far;
    - V = 1 − N(C × N(P; 0.4, 3); 0.3, 4) for valleys, and with N(1 − P; 0.35, 3) for ridges;
    - the index moves to L − 1 + V by the weight 1 − N(V; 0.4, ln(10L − 5)/ln 1.5).

    A step leaves unchanged the cells at which it has no value.
    """
    index: NDArray = np.zeros((2, 1, 1), np.float32)
    flat = np.ones((1, 1), np.float32)
    for number, (slope, lower) in enumerate(steps, 1):
        # The floors change no result, and keep powers clear of subnormal numbers, which are slow.
        level = _falling(np.clip(slope * (2 ** (number - 1) / threshold), 1e-4, 1e4), 4)
        flat = np.maximum(flat * np.fmin(level, 1), 1e-7)
        low = _falling(np.stack([lower / 0.4, (1 - lower) / 0.35]), 3)
        value = 1 - _falling(flat * low / 0.3, 4)
        if number == 1:
            index = np.fmax(value, 0)
            continue
        power = math.log(10 * number - 5) / math.log(1.5)
        weight = 1 - 1 / (1 + np.maximum(value / 0.4, 1e-2) ** power)
        np.add(index, weight * (number - 1 + value - index), out=index, where=value == value)
    return index


def _falling(x: NDArray, power: int) -> NDArray:
    square = x * x
    return 1 / (1 + square * (x if power == 3 else square))


@njit(nogil=True, cache=True, error_model="numpy")
def _rank(z: NDArray, offsets: NDArray, radius: int, out: NDArray) -> None:
    width = out.shape[1]
    lower, valid = np.empty(width, np.float32), np.empty(width, np.float32)
    for i in range(out.shape[0]):
        own = z[i + radius, radius:]
        for j in range(width):
            lower[j] = valid[j] = own[j] - own[j]
        for k in range(len(offsets)):
            other = z[i + offsets[k, 0], offsets[k, 1] :]
            for j in range(width):
                lower[j] += np.float32(other[j] < own[j])
                valid[j] += np.float32(other[j] == other[j])
        for j in range(width):
            out[i, j] = lower[j] / valid[j]
