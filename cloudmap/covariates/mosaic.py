"""Numeric and categorical covariates: one band of a mosaic, brought onto the grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from numpy.typing import NDArray

from cloudmap.covariates.covariate import Layer, SingleLayer, Workspace
from cloudmap.covariates.engine import Engine
from cloudmap.covariates.gaps import Gaps
from cloudmap.covariates.ingest import ingest_sources
from cloudmap.errors import InputError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.sources.asset import Asset, reaching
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
        sources = [_Files(self.assets, self.gaps, self.layer.categorical)]
        waits = not self.cube.folder.is_local or any(own.file.is_remote for own in self.assets)
        ingest_sources(engine, self.cube, sources, _read, waits)

    def ingest(self, engine: Engine) -> None:
        self.store(engine)
        if not self.cube.valid_cells().any():
            raise InputError(
                f"Covariate {self.layer.covariate!r} ({self.assets[0].file.address}) has no valid cell "
                "on the grid. Check its extent, coordinate system, nodata and valid_range."
            )


@dataclass(frozen=True)
class _Files:
    assets: tuple[Asset, ...]
    gaps: Gaps
    classes: bool

    def near(self, grid: Grid, window: Window) -> Self:
        return replace(self, assets=reaching(self.assets, self.gaps.around(grid, window)))


def _read(reader: Reader, window: Window, files: _Files) -> list[NDArray]:
    return [
        files.gaps.read(
            partial(reader.read, files.assets, classes=files.classes), window, files.classes
        )
    ]
