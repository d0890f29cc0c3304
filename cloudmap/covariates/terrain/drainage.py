"""Filling, flats and flow accumulation, exact across tiles."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine
from cloudmap.covariates.terrain.extent import cell_size, spacing
from cloudmap.covariates.terrain.seams import SOLUTION, Seams, rim
from cloudmap.covariates.terrain.steps import LABEL, Band
from cloudmap.grid import Tiling, Window
from cloudmap.store.cube import Cube
from cloudmap.terrain.depressions import Basins, Passes, spill
from cloudmap.terrain.flats import flat_rank, flat_steps
from cloudmap.terrain.flow import Network, Routing, area_unit


def fill(dem: Band, engine: Engine, cube: Cube) -> None:
    """Find the passes of each tile, solve the levels of the seams, and fill each tile to those."""
    seams = Seams.of(cube.tiling, _abutting)
    levels = np.empty(0, np.float32)
    if len(seams.rows):
        if not cube.folder.exists(SOLUTION):
            found = (cube.folder / "passes").names()
            tiles = [tile for tile in seams.rims if _file(tile) not in found]
            engine.map(LABEL, partial(_store_passes, dem, cube), tiles)
            engine.map(LABEL, _solve_seams, [cube])
        levels = cube.folder.read_arrays(SOLUTION)["levels"]
    seams.finish(engine, cube, levels, partial(_filled, dem))


def _abutting(tiling: Tiling, tile: Window) -> Window:
    """Neighbours share a line of cells, so any two cells that touch are together in some window."""
    south = tile.row + tile.height == tiling.grid.height
    east = tile.col + tile.width == tiling.grid.width
    return Window(tile.row - 1, tile.col - 1, tile.height + 1 + south, tile.width + 1 + east)


def _basins(dem: Band, tile: Window) -> Basins:
    window = _abutting(dem.tiling, tile)
    return Basins.of(dem.read(window), *rim(window, dem.cube.grid))


def _file(tile: Window) -> str:
    return f"{tile.row}.{tile.col}.npz"


def _store_passes(dem: Band, cube: Cube, tile: Window) -> None:
    (cube.folder / "passes").write_arrays(_file(tile), _basins(dem, tile).spill.passes._asdict())


def _solve_seams(cube: Cube) -> None:
    seams = Seams.of(cube.tiling, _abutting)
    ends, heights = [], []
    for tile, places in seams.rims.items():
        passes = Passes(**(cube.folder / "passes").read_arrays(_file(tile)))
        ends.append(np.append(0, places + 1).astype(np.int32)[passes.ends])
        heights.append(passes.height)
    joined = Passes(np.concatenate(ends), np.concatenate(heights))
    levels = spill(joined, len(seams.rows) + 1, exits=1).level[1:]
    cube.folder.write_arrays(SOLUTION, {"levels": levels})


def _filled(dem: Band, tile: Window, levels: NDArray[np.float32]) -> list[NDArray]:
    return [_basins(dem, tile).filled(levels)[tile.within(_abutting(dem.tiling, tile))]]


@dataclass(frozen=True)
class Flats:
    """The ranks that lead water across the flats of a filled DEM."""

    filled: Band
    planes = 2

    def spread(self, window: Window, known: NDArray[np.float64]) -> NDArray[np.float64]:
        return flat_steps(self.filled.read(window), known)

    def layers(self, values: NDArray[np.float64]) -> list[NDArray]:
        return [flat_rank(values)]


@dataclass(frozen=True)
class Drainage:
    """The area that drains through each cell, in m²."""

    filled: Band
    rank: Band
    routing: Routing
    planes = 1

    def spread(self, window: Window, known: NDArray[np.float64]) -> NDArray[np.float64]:
        z, cells = self.filled.read(window), spacing(self.filled.cube.grid, window)
        route = Network.mfd if self.routing == "mfd" else Network.d8
        area = np.empty(known.shape)
        area[:] = np.rint(cells.prod(axis=1, keepdims=True) / self._unit)
        route(z, self.rank.read(window), cells).accumulate(area, known)
        area[0, np.isnan(z)] = 0
        return area

    def layers(self, values: NDArray[np.float64]) -> list[NDArray]:
        return [np.where(values[0] > 0, values[0] * self._unit, np.nan)]

    @property
    def _unit(self) -> float:
        return area_unit(cell_size(self.filled.cube.grid) ** 2)
