"""Numeric and categorical covariates: one band of a mosaic, brought onto the grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from numpy.typing import NDArray

from cloudmap.covariates.covariate import Layer, SingleLayer, Workspace
from cloudmap.covariates.engine import Engine, complete
from cloudmap.covariates.gaps import Gaps
from cloudmap.errors import InputError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.sources.asset import Asset
from cloudmap.sources.reader import Reader
from cloudmap.store.cube import Cube

VERSION = 1


@dataclass(frozen=True)
class Mosaic(SingleLayer):
    layer: Layer
    assets: tuple[Asset, ...]
    cube: Cube
    gaps: Gaps = field(default_factory=Gaps)

    @classmethod
    def plan(
        cls,
        layer: Layer,
        assets: Sequence[Asset],
        workspace: Workspace,
        tiling: Tiling | None = None,
        fill: float = 0.0,
    ) -> "Mosaic":
        """A mosaic on the job's tiling, or on another in the same CRS.

        Gaps are filled from valid cells up to ``fill`` metres away.
        """
        gaps = Gaps.within(fill, tiling.grid if tiling else workspace.grid)
        recipe = ("mosaic", VERSION, assets, layer.categorical, gaps)
        return cls(layer, tuple(assets), workspace.cube("ingest", ["value"], recipe, tiling), gaps)

    def store(self, engine: Engine) -> None:
        make = partial(_read_tile, self.assets, self.cube.grid, self.layer.categorical, self.gaps)
        complete(engine, "ingest", self.cube, make)

    def ingest(self, engine: Engine) -> None:
        self.store(engine)
        if not self.cube.valid_cells().any():
            raise InputError(
                f"Covariate {self.layer.covariate!r} ({self.assets[0].file.address}) has no valid cell "
                "on the grid. Check its extent, coordinate system, nodata and valid_range."
            )


def _read_tile(
    assets: Sequence[Asset], grid: Grid, classes: bool, gaps: Gaps, tile: Window
) -> list[NDArray]:
    with Reader(grid) as reader:
        return [gaps.read(partial(reader.read, assets, classes=classes), tile, classes)]
