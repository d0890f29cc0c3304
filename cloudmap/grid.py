"""Grids, windows and tiles: pure arithmetic on cell positions.

Arrays are indexed (row, column), with row 0 in the north. A cell's coordinates are its centre's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray

Bounds = tuple[float, float, float, float]
"""xmin, ymin, xmax, ymax."""


class Window(NamedTuple):
    """A rectangle of cells. It may reach beyond its grid."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    def grow(self, halo: int) -> Window:
        return Window(
            self.row - halo, self.col - halo, self.height + 2 * halo, self.width + 2 * halo
        )

    def shift(self, rows: int, cols: int) -> Window:
        return Window(self.row + rows, self.col + cols, self.height, self.width)

    def overlap(self, other: Window) -> Window:
        """The cells in both; its size is 0 where there are none.

        >>> Window(0, 0, 4, 4).overlap(Window(3, -1, 5, 3))
        Window(row=3, col=0, height=1, width=2)
        """
        row, col = max(self.row, other.row), max(self.col, other.col)
        bottom = min(self.row + self.height, other.row + other.height)
        right = min(self.col + self.width, other.col + other.width)
        return Window(row, col, max(bottom - row, 0), max(right - col, 0))

    def within(self, outer: Window) -> tuple[slice, slice]:
        """Where these cells lie in an array that covers ``outer``."""
        return self.shift(-outer.row, -outer.col).slices

    @classmethod
    def around(cls, rows: NDArray[np.integer], cols: NDArray[np.integer]) -> Window:
        """The smallest window that holds the given cells."""
        row, col = int(rows.min()), int(cols.min())
        return cls(row, col, int(rows.max()) - row + 1, int(cols.max()) - col + 1)


@dataclass(frozen=True)
class Grid:
    """A north-up raster grid. ``dx`` and ``dy`` are positive, in the units of ``crs``."""

    crs: str
    left: float
    top: float
    dx: float
    dy: float
    height: int
    width: int

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def transform(self) -> Affine:
        return Affine(self.dx, 0, self.left, 0, -self.dy, self.top)

    @property
    def bounds(self) -> Bounds:
        right, bottom = self.left + self.width * self.dx, self.top - self.height * self.dy
        return self.left, bottom, right, self.top

    def x(self, cols: NDArray) -> NDArray[np.float64]:
        return self.left + (cols + 0.5) * self.dx

    def y(self, rows: NDArray) -> NDArray[np.float64]:
        return self.top - (rows + 0.5) * self.dy

    def cells(self, x: NDArray, y: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The row and column that hold each point; both are -1 for a point off the grid."""
        rows, cols = np.floor((self.top - y) / self.dy), np.floor((x - self.left) / self.dx)
        inside = (rows >= 0) & (rows < self.height) & (cols >= 0) & (cols < self.width)
        return np.where(inside, rows, -1).astype(np.int64), np.where(inside, cols, -1).astype(
            np.int64
        )

    def crop(self, window: Window) -> Grid:
        """The grid of a window's cells."""
        left, top = self.left + window.col * self.dx, self.top - window.row * self.dy
        return replace(self, left=left, top=top, height=window.height, width=window.width)


@dataclass(frozen=True)
class Tiling:
    """A grid cut into squares of ``size`` cells, ragged in the south and east.

    ``skipped`` has one bit a tile, in row order, set for those outside the mapped area.
    """

    grid: Grid
    size: int
    skipped: bytes = b""

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.grid.height // self.size), -(-self.grid.width // self.size)

    def index(self, tile: Window) -> tuple[int, int]:
        return tile.row // self.size, tile.col // self.size

    def tile(self, i: int, j: int) -> Window:
        return Window(i * self.size, j * self.size, self.size, self.size).overlap(self.grid.window)

    def tiles(self, window: Window | None = None) -> Iterator[Window]:
        """The tiles in use, in row order; with a window, those that it touches."""
        part = self.grid.window.overlap(window or self.grid.window)
        if part.size == 0:
            return
        for i in range(part.row // self.size, (part.row + part.height - 1) // self.size + 1):
            for j in range(part.col // self.size, (part.col + part.width - 1) // self.size + 1):
                byte, bit = divmod(i * self.shape[1] + j, 8)
                if not (self.skipped and self.skipped[byte] >> bit & 1):
                    yield self.tile(i, j)

    def keeping(self, used: NDArray[np.bool_]) -> Tiling:
        """This tiling with only the tiles marked in ``used``, an array of its shape."""
        skipped = b"" if used.all() else np.packbits(~used, bitorder="little").tobytes()
        return replace(self, skipped=skipped)

    def group(self, rows: NDArray[np.int64], cols: NDArray[np.int64]) -> list[NDArray[np.intp]]:
        """The positions of the given cells, split by the tile that holds them."""
        number = rows // self.size * self.shape[1] + cols // self.size
        order = np.argsort(number, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(number[order])) + 1) if len(order) else []
