"""The terrain covariate: a DEM's attributes at every scale, expanded to the grid on demand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer, Workspace
from cloudmap.covariates.engine import Engine
from cloudmap.covariates.mosaic import Mosaic
from cloudmap.covariates.terrain import extent, levels
from cloudmap.covariates.terrain.levels import Level, Pyramid
from cloudmap.covariates.terrain.settings import UNITS, TerrainSettings
from cloudmap.covariates.terrain.steps import Band, run_chains
from cloudmap.grid import Window
from cloudmap.sources.asset import Asset
from cloudmap.store.cube import Cube
from cloudmap.store.keys import fingerprint
from cloudmap.terrain.pyramid import Scale


@dataclass(frozen=True)
class Terrain(Covariate):
    """``analysed`` places the base level on the job's grid, which it may overhang.

    ``mosaic`` is None if the DEM is stored by other means.
    """

    name: str
    pyramid: Pyramid
    analysed: Window
    mosaic: Mosaic | None = None

    @classmethod
    def plan(
        cls,
        name: str,
        assets: Sequence[Asset],
        workspace: Workspace,
        settings: TerrainSettings,
        variogram_range: float | None = None,
        bounded_margin: bool = True,
    ) -> Terrain:
        """``variogram_range``, in metres, bounds the automatic number of octaves."""
        factor = extent.refinement(workspace.grid, assets, settings.resolution)
        free = extent.free_cells(workspace.grid, assets, factor, bounded_margin)
        analysed = extent.analysed(workspace.grid, assets, settings, free)
        grid = workspace.grid.crop(analysed)
        fine = extent.refined(grid, factor)
        levels.refuse_too_large(name, fine, settings)
        octaves = levels.count_octaves(name, grid, settings, variogram_range)
        tiling = levels.tiled(fine, workspace, settings)
        mosaic = Mosaic.plan(Layer(name, name), assets, workspace, tiling, settings.fill)
        dem = Band(mosaic.cube, mosaic.cube.names[0])
        return cls(name, Pyramid.plan(dem, grid, workspace, settings, octaves), analysed, mosaic)

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(
            Layer(name, self.name, attribute, level.scale.octave, UNITS[attribute])
            for name, (level, attribute) in self._stored.items()
        )

    @property
    def cubes(self) -> tuple[Cube, ...]:
        steps = [step for group in self.pyramid.rounds for chain in group for step in chain]
        return *(self.mosaic.cubes if self.mosaic else ()), *(step.cube for step in steps)

    @property
    def key(self) -> str:
        return fingerprint(super().key, self.analysed)

    def ingest(self, engine: Engine) -> None:
        if self.mosaic:
            self.mosaic.ingest(engine)

    def derive(self, engine: Engine) -> None:
        for chains in self.pyramid.rounds:
            run_chains(engine, chains)

    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        wanted = window.shift(-self.analysed.row, -self.analysed.col)
        part = wanted.overlap(self.pyramid.elevation.cube.grid.window)
        if part == wanted and part.size:
            return self._read(part, names)
        out = np.full((len(names), *window.shape), np.nan, np.float32)
        if part.size:
            out[:, *part.within(wanted)] = self._read(part, names)
        return out

    def at(self, rows: NDArray[np.int64], cols: NDArray[np.int64]) -> NDArray[np.float32]:
        base = self.pyramid.elevation
        rows, cols = rows - self.analysed.row, cols - self.analysed.col
        window = Window.around(rows, cols)
        valid = ~np.isnan(base.read(window)[rows - window.row, cols - window.col])
        out = np.full((len(self._stored), len(rows)), np.nan, np.float32)
        if not valid.any():
            return out
        window = Window.around(rows[valid], cols[valid])
        rows, cols = rows[valid] - window.row, cols[valid] - window.col
        for scale, cube, slots, stored in self._by_cube(list(self._stored)):
            if scale.octave:
                expansion = scale.expansion(base.cube.grid, window)
                values = expansion.add_up_at(cube.read(expansion.source, stored), rows, cols)
            else:
                values = cube.read(window, stored)[:, rows, cols]
            out[np.ix_(np.array(slots), valid)] = values
        return out

    def _read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        """For a window within the base level."""
        base, gaps = self.pyramid.elevation, None
        out = np.empty((len(names), *window.shape), np.float32)
        for scale, cube, slots, stored in self._by_cube(names):
            if not scale.octave:
                out[slots] = cube.read(window, stored)
                continue
            if gaps is None:
                gaps = 0 * base.read(window)
            expansion = scale.expansion(base.cube.grid, window)
            for slot, values in zip(slots, cube.read(expansion.source, stored), strict=True):
                expansion.add_up(values, gaps, out[slot])
        return out

    @cached_property
    def _stored(self) -> dict[str, tuple[Level, str]]:
        """The level and attribute of each layer."""
        labels = levels.scale_labels(self.pyramid.elevation.cube.grid, self.pyramid.levels)
        return {
            f"{self.name}_{attribute}{label}": (level, attribute)
            for level, label in zip(self.pyramid.levels, labels, strict=True)
            for attribute in level.bands
        }

    def _by_cube(self, names: Sequence[str]) -> Iterator[tuple[Scale, Cube, list[int], list[str]]]:
        """Layers that are stored together: their positions in ``names``, and their stored names."""
        groups: dict[tuple[Scale, Cube], dict[int, str]] = {}
        for slot, name in enumerate(names):
            level, attribute = self._stored[name]
            band = level.bands[attribute]
            groups.setdefault((level.scale, band.cube), {})[slot] = band.name
        return ((*group, list(found), list(found.values())) for group, found in groups.items())
