"""The [zones] table: polygons, such as fields or districts, over which each map is averaged."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import Field

from cloudmap.errors import InputError, suggest
from cloudmap.grid import Grid
from cloudmap.job.section import Location, Section
from cloudmap.samples.formats import as_cell
from cloudmap.samples.table import fold, text
from cloudmap.sources.polygons import read_polygons

MOST_ZONES = 50_000


@dataclass(frozen=True)
class Zones:
    names: list[str]
    shapes: NDArray[np.object_]


class ZonesSection(Section):
    source: Location = Field(description="A file of polygons.")
    layer: str | None = Field(None, description="The layer of a file that has several.")
    column: str | None = Field(
        None, description="Names the zones; polygons of one name are one zone. Default: numbers."
    )

    def read(self, grid: Grid) -> Zones:
        found = read_polygons(self.source, grid.crs, self.layer, grid.bounds)
        names = [str(number + 1) for number in range(len(found.shapes))]
        if self.column:
            columns = {fold(name): values for name, values in found.columns.items()}
            if fold(self.column) not in columns:
                raise InputError(
                    f"zones: {self.source} has no column {self.column!r}. {suggest(self.column, found.columns)}"
                )
            labels = (text(as_cell(value)) for value in columns[fold(self.column)])
            names = [label or f"unnamed {name}" for label, name in zip(labels, names, strict=True)]
        parts: dict[str, list[shapely.Geometry]] = {}
        for name, shape in zip(names, found.shapes, strict=True):
            parts.setdefault(name, []).append(shape)
        if len(parts) > MOST_ZONES:
            raise InputError(
                f"zones: {self.source} has {len(parts):,} zones, and the limit is {MOST_ZONES:,}. Merge some."
            )
        if not shapely.intersects(found.shapes, shapely.box(*grid.bounds)).any():
            raise InputError(
                f"zones: {self.source} lies outside the grid. Check the file and its CRS."
            )
        return Zones(list(parts), np.array([shapely.union_all(own) for own in parts.values()]))
