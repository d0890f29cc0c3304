"""Filling, flats and flow accumulation, exact across tiles."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine, Light
from cloudmap.covariates.terrain.extent import cell_size, spacing
from cloudmap.covariates.terrain.seams import SOLUTION, Patch, Seams, file_name, rim
from cloudmap.covariates.terrain.steps import LABEL, Band
from cloudmap.grid import Tiling, Window
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder
from cloudmap.store.overlap import WIDE
from cloudmap.terrain.depressions import Basins, Passes, spill
from cloudmap.terrain.flats import flat_rank, flat_steps
from cloudmap.terrain.flow import Network, Transit, area_unit
from cloudmap.terrain.routing import Routing, d8, mfd


def fill(dem: Band, engine: Engine, cube: Cube) -> None:
    """Find the passes of each tile, solve the levels of the seams, and fill each tile to those."""
    seams = Seams.of(cube.tiling, _abutting)
    levels = np.empty(0, np.float32)
    if len(seams.rows):
        if not cube.folder.exists(SOLUTION):
            found = (cube.folder / "passes").names()
            tiles = [tile for tile in seams.rims if file_name(tile) not in found]
            engine.map(LABEL, Light.on(cube.folder, partial(_store_passes, dem, cube)), tiles)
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


def _store_passes(dem: Band, cube: Cube, tile: Window) -> None:
    (cube.folder / "passes").write_arrays(
        file_name(tile), _basins(dem, tile).spill.passes._asdict()
    )


def _solve_seams(cube: Cube) -> None:
    seams = Seams.of(cube.tiling, _abutting)
    ends, heights = [], []
    folder = cube.folder / "passes"
    stored = folder.overlapped(folder.read_arrays, map(file_name, seams.rims), WIDE)
    for arrays, places in zip(stored, seams.rims.values(), strict=True):
        passes = Passes(**arrays)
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

    def probe(self, patch: Patch, cells: NDArray[np.intp], notes: Folder) -> NDArray:
        return self._steps(patch).reshape(2, -1)[:, cells]

    def layer(self, patch: Patch) -> NDArray:
        return flat_rank(patch.crop(self._steps(patch)))

    def _steps(self, patch: Patch) -> NDArray[np.float32]:
        return flat_steps(self.filled.read(patch.window), patch.rim, patch.given)


@dataclass(frozen=True)
class Drainage:
    """The area that drains through each cell, in m²."""

    filled: Band
    rank: Band
    routing: Routing
    planes = 1

    def probe(self, patch: Patch, cells: NDArray[np.intp], notes: Folder) -> NDArray:
        """Only the few cells between the rim and those asked for are visited again each round."""
        try:
            transit = Transit(**notes.read_arrays(file_name(patch.tile)))
        except FileNotFoundError:
            _, network, area = self._route(patch.window)
            transit = network.between(area, patch.rim, cells)
            notes.write_arrays(file_name(patch.tile), transit._asdict())
        return transit.carry(patch.given[0])[None]

    def layer(self, patch: Patch) -> NDArray:
        z, network, area = self._route(patch.window)
        known = np.full(z.size, np.nan)
        known[patch.rim] = patch.given[0]
        total = patch.crop(network.accumulate(area, known)).astype(np.float32)
        return total * self._unit + 0 * patch.crop(z)

    def _route(self, window: Window) -> tuple[NDArray, Network, NDArray[np.float64]]:
        """The elevations, their network and each cell's own area."""
        z, cells = self.filled.read(window), spacing(self.filled.cube.grid, window)
        route = mfd if self.routing == "mfd" else d8
        area = np.rint(cells.prod(axis=1, keepdims=True) / self._unit).repeat(window.width, axis=1)
        return z, route(z, self.rank.read(window), cells), area

    @property
    def _unit(self) -> float:
        return area_unit(cell_size(self.filled.cube.grid) ** 2)
