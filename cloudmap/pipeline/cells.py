"""The mapped cells, with their covariates as the columns that the models know."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.stack import Stack, at_cells
from cloudmap.grid import Window
from cloudmap.store.cube import Cube

BATCH = 8192
"""Cells predicted at a time."""
INPUT_BYTES = 400 << 20
"""A tile whose covariates need more is read in strips."""


@dataclass(frozen=True)
class Cells:
    """The cells that ``coverage`` marks as mapped, and the ``columns`` that the models know of them."""

    stack: Stack
    columns: tuple[str, ...]
    coverage: Cube

    def mapped(self, tile: Window) -> NDArray[np.bool_]:
        return self.coverage.read(tile, ["mapped"])[0] == 1

    def batches(
        self, tile: Window, wanted: NDArray[np.bool_], columns: Sequence[int]
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """The positions in the tile of some wanted cells, and their float64 values, (column, cell)."""
        names, grid = [self.columns[i] for i in columns], self.coverage.grid
        strips = math.ceil(4 * max(len(names), 1) * tile.size / INPUT_BYTES)
        for rows in np.array_split(np.arange(tile.height), min(strips, tile.height)):
            strip = Window(tile.row + int(rows[0]), tile.col, len(rows), tile.width)
            positions = np.flatnonzero(wanted[rows])
            layers = self.stack.read(strip, names) if len(positions) else {}
            for start in range(0, len(positions), BATCH):
                cells = positions[start : start + BATCH]
                i, j = np.divmod(cells, strip.width)
                place = {"x": grid.x(j + strip.col), "y": grid.y(i + strip.row)}
                values = np.empty((len(names), len(cells)))
                for row, name in zip(values, names, strict=True):
                    row[:] = place[name] if name in place else layers[name].ravel().take(cells)
                yield cells + rows[0] * tile.width, values
            del layers

    def at(self, rows: NDArray[np.int64], cols: NDArray[np.int64]) -> NDArray[np.float64]:
        """Every column at some cells anywhere, as (cell, column)."""
        grid = self.coverage.grid
        values = {name: np.empty(len(rows)) for name in (layer.name for layer in self.stack.layers)}
        for group in self.coverage.tiling.group(rows, cols):
            found = np.vstack(at_cells(self.stack.covariates, (rows[group], cols[group])))
            for column, own in zip(values.values(), found, strict=True):
                column[group] = own
        values |= {"x": grid.x(cols), "y": grid.y(rows)}
        return np.column_stack([values[name] for name in self.columns])
