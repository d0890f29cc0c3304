"""Seams: the cells through which the tiles of a global computation hear of each other.

Each tile is computed in a window, whose outermost cells are its rim. The values on all the rims
are solved first; after that, each tile stands alone.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine, Light
from cloudmap.covariates.terrain.steps import LABEL
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder
from cloudmap.store.overlap import WIDE

SOLUTION = "seams.npz"
CHECKPOINT_SECONDS = 30.0

_NOTES = "notes"

Cells = tuple[NDArray[np.int64], NDArray[np.int64]]


def file_name(tile: Window) -> str:
    return f"{tile.row}.{tile.col}.npz"


def rim(window: Window, grid: Grid) -> Cells:
    """The rows and columns in a window of those of its outermost cells that are on the grid."""
    across, down = np.arange(window.width), np.arange(1, window.height - 1)
    rows = np.concatenate([0 * across, 0 * across + window.height - 1, down, down])
    cols = np.concatenate([across, across, 0 * down, 0 * down + window.width - 1])
    inside = (rows >= -window.row) & (rows < grid.height - window.row)
    inside &= (cols >= -window.col) & (cols < grid.width - window.col)
    return rows[inside], cols[inside]


@dataclass(frozen=True)
class Seams:
    """The cells of every rim, once each. ``rims`` gives each tile's as positions among them."""

    rows: NDArray[np.int64]
    cols: NDArray[np.int64]
    rims: dict[Window, NDArray[np.intp]]

    @classmethod
    def of(cls, tiling: Tiling, surround: Callable[[Tiling, Window], Window]) -> "Seams":
        numbers = {}
        for tile in tiling.tiles():
            window = surround(tiling, tile)
            rows, cols = rim(window, tiling.grid)
            numbers[tile] = (rows + window.row) * tiling.grid.width + cols + window.col
        cells, places = np.unique(np.concatenate(list(numbers.values())), return_inverse=True)
        parts = np.split(places, np.cumsum([len(part) for part in numbers.values()])[:-1])
        rows, cols = np.divmod(cells, tiling.grid.width)
        return cls(rows, cols, dict(zip(numbers, parts, strict=True)))

    def finish(
        self, engine: Engine, cube: Cube, values: NDArray, make: Callable[..., Iterable[NDArray]]
    ) -> None:
        """Store the tiles that a cube lacks. ``make`` takes a tile and the values on its rim."""
        items = [(tile, values[..., self.rims[tile]]) for tile in cube.pending()]
        engine.map(LABEL, Light.on(cube.folder, partial(_store, cube, make)), items)


def _store(cube: Cube, make: Callable[..., Iterable[NDArray]], item: tuple) -> None:
    cube.write(item[0], make(*item))


@dataclass(frozen=True)
class Patch:
    """A tile in its window, which reaches one cell past the rim: that shows where the rim drains.

    ``rim`` lists cells of the window in row order, and ``given`` their values as (plane, cell), NaN
    where those are not yet known.
    """

    tile: Window
    window: Window
    rim: NDArray[np.intp]
    given: NDArray[np.float64]

    @classmethod
    def of(cls, tiling: Tiling, tile: Window, given: NDArray[np.float64]) -> "Patch":
        inner = _overlapping(tiling, tile)
        rows, cols = rim(inner, tiling.grid)
        return cls(tile, inner.grow(1), (rows + 1) * (inner.width + 2) + cols + 1, given)

    def crop(self, values: NDArray) -> NDArray:
        return values[..., *self.tile.within(self.window)]


class Spreading(Protocol):
    """A quantity that passes from cell to cell without cycles, or only ever falls."""

    @property
    def planes(self) -> int: ...

    def probe(self, patch: Patch, cells: NDArray[np.intp], notes: Folder) -> NDArray:
        """The values at some cells of the window, as (plane, cell).

        A tile is always asked for the same cells, so it may keep its file in ``notes`` for the next round.
        """

    def layer(self, patch: Patch) -> NDArray:
        """What to store for the tile."""


def settle(quantity: Spreading, engine: Engine, cube: Cube) -> None:
    """Recompute each tile whose rim has changed, until none has, and then store them all.

    The fixed point is the untiled result, to the bit, and there is no limit on the rounds.
    """
    seams = Seams.of(cube.tiling, _overlapping)
    values = np.full((quantity.planes, len(seams.rows)), np.nan)
    if len(seams.rows):
        values = _solve(quantity, engine, cube, seams, values)
        notes = cube.folder / _NOTES
        list(notes.overlapped(notes.remove, notes.names() & set(map(file_name, seams.rims)), WIDE))
    seams.finish(engine, cube, values, partial(_layers, quantity, cube.tiling))


def _solve(
    quantity: Spreading, engine: Engine, cube: Cube, seams: Seams, values: NDArray
) -> NDArray:
    tiling, tiles = cube.tiling, list(seams.rims)
    owned = {
        tiling.tile(
            int(seams.rows[at[0]]) // tiling.size, int(seams.cols[at[0]]) // tiling.size
        ): at
        for at in tiling.group(seams.rows, seams.cols)
    }
    stale = np.array([tile in owned for tile in tiles])
    if cube.folder.exists(SOLUTION):
        values, stale = cube.folder.read_arrays(SOLUTION).values()
    # Neighbours take turns, as on a chessboard, so that each uses the other's newest values.
    turn = np.array([sum(tiling.index(tile)) % 2 == 0 for tile in tiles])
    saved = time.monotonic()
    while stale.any():
        due = [tiles[n] for n in np.flatnonzero(stale & turn)]
        items = [
            (tile, values[:, seams.rims[tile]], (seams.rows[owned[tile]], seams.cols[owned[tile]]))
            for tile in due
        ]
        changed = np.zeros(len(seams.rows), np.bool_)
        results = engine.map(LABEL, Light.on(cube.folder, partial(_probe, quantity, cube)), items)
        for tile, found in zip(due, results, strict=True):
            changed[owned[tile]] = (found != values[:, owned[tile]]).any(axis=0)
            values[:, owned[tile]] = found
        stale &= ~turn
        stale |= [tile in owned and changed[seams.rims[tile]].any() for tile in tiles]
        turn = ~turn
        if not stale.any() or time.monotonic() - saved >= CHECKPOINT_SECONDS:
            cube.folder.write_arrays(SOLUTION, {"values": values, "stale": stale})
            saved = time.monotonic()
    return values


def _overlapping(tiling: Tiling, tile: Window) -> Window:
    """Windows overlap, so that a river which winds along a seam needs no round for each crossing."""
    return tile.grow(tiling.size // 16 + 1).overlap(tiling.grid.window.grow(1))


def _probe(quantity: Spreading, cube: Cube, item: tuple[Window, NDArray, Cells]) -> NDArray:
    tile, given, (rows, cols) = item
    patch = Patch.of(cube.tiling, tile, given)
    cells = (rows - patch.window.row) * patch.window.width + cols - patch.window.col
    return quantity.probe(patch, cells, cube.folder / _NOTES)


def _layers(quantity: Spreading, tiling: Tiling, tile: Window, given: NDArray) -> list[NDArray]:
    return [quantity.layer(Patch.of(tiling, tile, given))]
