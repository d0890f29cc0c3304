"""The terrain covariate: a DEM and the attributes derived from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer, Workspace
from cloudmap.covariates.engine import Engine, complete
from cloudmap.covariates.mosaic import Mosaic
from cloudmap.covariates.terrain.settings import UNITS, TerrainSettings
from cloudmap.grid import Tiling, Window
from cloudmap.sources.asset import Asset
from cloudmap.store.cube import Cube
from cloudmap.terrain.derivatives import DERIVATIVES, derivatives


@dataclass(frozen=True)
class Terrain(Covariate):
    dem: Mosaic
    derived: Cube
    settings: TerrainSettings

    @classmethod
    def plan(
        cls,
        name: str,
        assets: Sequence[Asset],
        workspace: Workspace,
        settings: TerrainSettings,
        variogram_range: float | None = None,
    ) -> "Terrain":
        """``variogram_range``, in metres, bounds the automatic number of octaves."""
        grid = workspace.grid
        tiling = Tiling(grid.crop(grid.window.grow(1)), workspace.tiling.size)
        dem = Mosaic.plan(Layer(name, name), assets, workspace, tiling)
        whole = replace(workspace.tiling, skipped=b"")
        return cls(dem, workspace.cube("derive", list(UNITS), ("terrain", dem), whole), settings)

    @property
    def layers(self) -> tuple[Layer, ...]:
        name = self.dem.layer.name
        return tuple(Layer(f"{name}_{a}", name, a, unit=UNITS[a]) for a in self.settings.attributes)

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return self.dem.cube, self.derived

    def ingest(self, engine: Engine) -> None:
        self.dem.ingest(engine)

    def derive(self, engine: Engine) -> None:
        complete(engine, "derive", self.derived, partial(_derive, self.dem.cube))

    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        attributes = {layer.name: layer.attribute for layer in self.layers}
        return self.derived.read(window, [attributes[name] for name in names])


def _derive(dem: Cube, tile: Window) -> list[NDArray]:
    z = dem.read(tile.shift(1, 1).grow(1))[0]
    layers = derivatives(z, np.tile([float(dem.grid.dx), dem.grid.dy], (len(z), 1)))
    return [z[1:-1, 1:-1], *layers[: len(DERIVATIVES)]]
