"""Where the cells of a grid fall on the pixels of a source.

GDAL's warper approximates the projection along each row of the requested window, so its values
depend on the tiling. Here the projection is evaluated on a lattice that is anchored to the grid and
interpolated in between, so a cell's footprint is the same in every window.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from cloudmap.grid import Grid, Window
from cloudmap.projection import parse_crs, reproject

STEP = 16
"""Cells between the lattice's nodes."""
TOLERANCE = 0.002
"""In cells. Where interpolation would err by more, every cell is projected."""


@dataclass(frozen=True)
class Pixels:
    """The endless pixel lattice of a source. Longitudes are wrapped to start at ``west``."""

    crs: str
    transform: Affine
    west: float | None

    @classmethod
    def of(cls, crs: str, transform: Affine, width: int) -> "Pixels":
        if not parse_crs(crs).is_geographic:
            return cls(crs, transform, None)
        # Climate models number longitudes from 0 to 360, often starting half a pixel early.
        west, east = sorted((transform.c, transform.c + transform.a * width))
        return cls(crs, transform, min(west, 0.0) if east > 181 else -180.0)

    def offset(self, other: "Pixels") -> tuple[int, int] | None:
        """The (row, column) here of the other's first pixel, or None if the two do not line up."""
        if other.west != self.west or (
            other.crs != self.crs and parse_crs(other.crs) != parse_crs(self.crs)
        ):
            return None
        a, b, col, d, e, row = (~self.transform @ other.transform)[:6]
        same_size = max(abs(a - 1), abs(b), abs(d), abs(e - 1)) < 1e-9
        in_step = max(abs(row - round(row)), abs(col - round(col))) < 1e-6
        return (round(row), round(col)) if same_size and in_step else None

    def under(self, other: "Pixels", part: Window) -> tuple[NDArray, NDArray] | None:
        """The rows and columns here under the centres of some of the other's, if they run parallel."""
        a, b, col, d, e, row = (~self.transform @ other.transform)[:6]
        if max(abs(b), abs(d)) > 1e-9 or parse_crs(other.crs) != parse_crs(self.crs):
            return None
        rows = row + e * (np.arange(part.row, part.row + part.height) + 0.5)
        cols = col + a * (np.arange(part.col, part.col + part.width) + 0.5)
        return np.floor(_snap(rows)).astype(np.intp), np.floor(_snap(cols)).astype(np.intp)

    def locate(self, grid: Grid, rows: NDArray, cols: NDArray) -> NDArray[np.float64]:
        """The fractional (row, column) here of the grid's cell centres, stacked on a new first axis."""
        x, y = reproject(grid.x(cols), grid.y(rows), grid.crs, self.crs)
        if self.west is not None:
            x = np.where(x < self.west, x + 360, x)
        return np.stack((~self.transform @ (x, y))[::-1])


@dataclass(frozen=True)
class Footprints:
    """Boxes in pixels for the cells of a window.

    ``centre`` is (2, y, x): row and column, NaN for a cell that has no place in the source's CRS.
    ``half`` is half the box's height and width for each square of the lattice, in which the
    window starts at the cell ``phase``. ``cover`` holds every pixel that the boxes touch.
    """

    centre: NDArray[np.float64]
    half: NDArray[np.float64]
    phase: tuple[int, int]
    cover: Window
    stencil: list[NDArray] = field(default_factory=list)
    """The resampler's weights, kept for later bands and dates."""


def remembered(grid: Grid) -> Callable[[Window, Pixels], Footprints]:
    """``footprints``, worked out once for the last few windows, however many threads ask."""
    cached, lock = lru_cache(maxsize=4)(partial(footprints, grid)), threading.Lock()

    def find(window: Window, pixels: Pixels) -> Footprints:
        with lock:
            return cached(window, pixels)

    return find


def footprints(grid: Grid, window: Window, pixels: Pixels) -> Footprints:
    phase = window.row % STEP, window.col % STEP
    # One node beyond the squares in use, on every side, gives second differences at their corners.
    rows, cols = (
        np.arange(start // STEP - 1, (start + length - 1) // STEP + 3) * STEP
        for start, length in ((window.row, window.height), (window.col, window.width))
    )
    nodes = pixels.locate(grid, *np.meshgrid(rows, cols, indexing="ij"))
    size, rough = _size_and_roughness(nodes)
    inner = nodes[:, 1:-1, 1:-1]
    across = _between(inner.swapaxes(1, 2), phase[1], window.width).swapaxes(1, 2)
    centre = _between(np.ascontiguousarray(across), phase[0], window.height)
    if rough.any():
        squares = [
            (start + np.arange(n)) // STEP for start, n in zip(phase, window.shape, strict=True)
        ]
        i, j = np.nonzero(rough[np.ix_(*squares)])
        centre[:, i, j] = pixels.locate(grid, i + window.row, j + window.col)
    half = _snap(size / 2)
    return Footprints(_snap(centre), half, phase, _cover(centre, half))


def _size_and_roughness(nodes: NDArray) -> tuple[NDArray, NDArray[np.bool_]]:
    """For each square: a cell's extent in pixels, and whether it is too curved to interpolate."""
    inner = nodes[:, 1:-1, 1:-1]
    sides = [(nodes[:, :-2, 1:-1], nodes[:, 2:, 1:-1]), (nodes[:, 1:-1, :-2], nodes[:, 1:-1, 2:])]
    # The shorter of the two steps, because the other may cross the antimeridian.
    steps = [np.fmin(abs(inner - before), abs(after - inner)) for before, after in sides]
    size = np.nan_to_num(np.hypot(*steps) / STEP)
    error = sum(abs(before - 2 * inner + after) for before, after in sides) / 8
    smooth = (error <= TOLERANCE * size).all(axis=0)
    return size[:, :-1, :-1], ~(
        smooth[:-1, :-1] & smooth[1:, :-1] & smooth[:-1, 1:] & smooth[1:, 1:]
    )


def _between(nodes: NDArray, start: int, length: int) -> NDArray:
    """Interpolate along the second axis, from nodes to cells."""
    square, rest = np.divmod(start + np.arange(length), STEP)
    out = np.diff(nodes, axis=1).take(square, axis=1)
    out *= (rest / STEP)[:, None]
    out += nodes.take(square, axis=1)
    return out


def _snap(values: NDArray) -> NDArray:
    """Round in place to 2⁻²⁰ pixel, so that noise cannot move a centre off a pixel's edge."""
    values += 1.5 * 2**32
    values -= 1.5 * 2**32
    return values


def _cover(centre: NDArray, half: NDArray) -> Window:
    flat, reach = centre.reshape(2, -1), np.maximum(half.max(axis=(1, 2)), 0.5)
    low = np.floor(np.fmin.reduce(flat, axis=1) - reach)
    high = np.ceil(np.fmax.reduce(flat, axis=1) + reach)
    if np.isnan(low).any():
        return Window(0, 0, 0, 0)
    return Window(*(int(number) for number in (*low, *(high - low))))
