"""Covariates from a column of polygons. A cell takes the first polygon that holds its centre."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import shapely
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Layer, SingleLayer, Workspace
from cloudmap.covariates.engine import Engine
from cloudmap.covariates.gaps import Gaps
from cloudmap.errors import InputError, suggest
from cloudmap.grid import Grid, Window
from cloudmap.sources import files
from cloudmap.sources.asset import File
from cloudmap.sources.classes import Legend, Reclassification
from cloudmap.sources.decode import LARGEST_CODE
from cloudmap.sources.polygons import burn, read_polygons
from cloudmap.store.cube import Cube
from cloudmap.store.keys import fingerprint

VERSION = 1


@dataclass(frozen=True)
class Shapes:
    """Polygons in the grid's CRS, each with a float32 value."""

    polygons: NDArray[np.object_]
    values: NDArray[np.float32]

    @property
    def key(self) -> str:
        return fingerprint(b"".join(shapely.to_wkb(self.polygons)), self.values)

    def near(self, grid: Grid, window: Window) -> "Shapes":
        """Those whose box touches a window. They stay whole, so every tile sees the same edges."""
        left, bottom, right, top = grid.crop(window).bounds
        west, south, east, north = self._boxes
        close = (west <= right) & (east >= left) & (south <= top) & (north >= bottom)
        return Shapes(self.polygons[close], self.values[close])

    @cached_property
    def _boxes(self) -> NDArray[np.float64]:
        return shapely.bounds(self.polygons).T

    def burn(self, grid: Grid, window: Window) -> NDArray[np.float32]:
        return burn(list(self.polygons), self.values.tolist(), grid, window)


@dataclass(frozen=True)
class Column:
    """A column of a vector file. Text gets codes from 1, in sorted order, and its own legend.

    With ``classes`` None, either text or any numbers will do.
    """

    href: str = field(repr=False)
    name: str
    layer: str | None = None
    classes: bool | None = True
    nodata: tuple[float, ...] = ()
    regrouping: Reclassification | None = None

    def read(self, grid: Grid, halo: int = 0) -> tuple[Shapes, Legend]:
        """The polygons that reach the grid or its halo. The codes are those of the whole file."""
        window = grid.window.grow(halo)
        features = read_polygons(self.href, grid.crs, self.layer, grid.crop(window).bounds)
        if self.name not in features.columns:
            raise InputError(
                f"{self.href} has no column {self.name!r}. {suggest(self.name, features.columns)}"
            )
        column = features.columns[self.name]
        values, legend = (
            self._numbers(column) if column.dtype.kind in "biuf" else self._texts(column)
        )
        shapes = Shapes(features.shapes, values).near(grid, window)
        if self.regrouping:
            shapes = replace(shapes, values=self.regrouping.apply(shapes.values, self.href))
            legend = self.regrouping.legend
        valid = ~np.isnan(shapes.values)
        return Shapes(shapes.polygons[valid], shapes.values[valid]), legend

    def _numbers(self, column: NDArray) -> tuple[NDArray[np.float32], Legend]:
        values = np.where(np.isin(column, self.nodata), np.nan, column.astype(float))
        wrong = (values > np.floor(values)) | (abs(values) > LARGEST_CODE)
        if self.classes and wrong.any():
            raise InputError(
                f"Column {self.name!r} of {self.href} holds {values[wrong][0]:g}. Class codes are "
                f'whole numbers up to {LARGEST_CODE:,}: renumber them, or use kind = "numeric".'
            )
        return values.astype(np.float32), ()

    def _texts(self, column: NDArray) -> tuple[NDArray[np.float32], Legend]:
        texts = ["" if text is None else str(text).strip() for text in column]
        labels = sorted(set(texts) - {""})
        # CORINE's polygons, among others, hold their codes as text.
        if all(label.isdecimal() for label in labels):
            return self._numbers(np.array([text or "nan" for text in texts], float))
        if self.classes is False or self.regrouping:
            raise InputError(
                f"Column {self.name!r} of {self.href} holds text, such as {labels[-1]!r}. Use it as "
                'kind = "categorical" without reclassify, or choose a column of numbers.'
            )
        codes = {label: code for code, label in enumerate(labels, 1)}
        values = np.array([codes.get(text, np.nan) for text in texts], np.float32)
        return values, tuple(enumerate(labels, 1))


@dataclass(frozen=True)
class Polygons(SingleLayer):
    """It holds the file's address and reads it again to ingest, so that it stays small."""

    layer: Layer
    column: Column
    file: File
    gaps: Gaps
    cube: Cube

    @classmethod
    def plan(cls, layer: Layer, column: Column, gaps: Gaps, workspace: Workspace) -> "Polygons":
        file = files.find(column.href)
        shapes, legend = column.read(workspace.grid, gaps.halo)
        if layer.legend and legend and not column.regrouping:
            # Its codes are only places in sorted order, to which no other legend can refer.
            raise InputError(
                f"Column {column.name!r} of {column.href} holds text, such as {legend[-1][1]!r}, "
                "which is its own legend. Remove legend, or choose a column of whole-number codes."
            )
        if not len(shapes.near(workspace.grid, workspace.grid.window).values):
            raise InputError(
                f"{column.href} has no polygon with a value of {column.name!r} on the grid. "
                "Check its extent and coordinate system."
            )
        recipe = ("polygons", VERSION, shapes, layer.categorical, gaps)
        cube = workspace.cube("ingest", ["value"], recipe)
        return cls(replace(layer, legend=layer.legend or legend), column, file, gaps, cube)

    def ingest(self, engine: Engine) -> None:
        grid = self.cube.grid
        if pending := self.cube.pending():
            shapes, _ = self.column.read(grid, self.gaps.halo)
            files.confirm_unchanged(self.file)
            jobs = [(tile, shapes.near(grid, tile.grow(self.gaps.halo))) for tile in pending]
            engine.map("ingest", self._store_tile, jobs)
        if not self.cube.valid_cells().any():
            raise InputError(
                f"No polygon of {self.column.href} holds the centre of a cell. "
                "Check its extent, or use a finer grid."
            )

    def _store_tile(self, job: tuple[Window, Shapes]) -> None:
        tile, shapes = job
        read = partial(shapes.burn, self.cube.grid)
        self.cube.write(tile, [self.gaps.read(read, tile, self.layer.categorical)])
