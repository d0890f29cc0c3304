"""Covariates of one layer, numeric or categorical, and coordinates."""

from typing import Literal

from pydantic import Field

from cloudmap.covariates.coordinates import Coordinates
from cloudmap.covariates.covariate import Covariate, Layer, Workspace
from cloudmap.covariates.gaps import Gaps
from cloudmap.covariates.mosaic import Mosaic
from cloudmap.errors import InputError
from cloudmap.job.imagery import Imagery
from cloudmap.job.source import Codes, CovariateSection, Planning, Source
from cloudmap.sources.classes import Reclassification, Unlisted, legend
from cloudmap.sources.rules import Reclassified

_VECTOR_FILES = (".gpkg", ".geojson", ".shp", ".fgb", ".shp.zip")


class _RasterOrPolygons(Source):
    column: str | None = Field(None, description="For polygons: the column that holds the values.")
    layer: str | None = Field(None, description="For polygons: the layer of a file with several.")

    @property
    def _is_vector(self) -> bool:
        named = any(path.lower().endswith(_VECTOR_FILES) for path in self.source)
        return bool(self.column or self.layer) or (named and self.band is None)

    def _polygons(
        self, layer: Layer, workspace: Workspace, regrouping: Reclassification | None = None
    ) -> Covariate:
        from cloudmap.covariates.polygons import Column, Polygons  # loads shapely

        if len(self.source) != 1 or not self.column:
            raise InputError('Polygons need one file as source, and column = "..." for the values.')
        for key in ("band", "scale", "offset", "valid_range", "mask", "index"):
            if getattr(self, key, None) is not None:
                raise InputError(
                    f"{key} is for rasters, and {self.source[0]} holds polygons. Remove it."
                )
        column = Column(
            self.source[0], self.column, self.layer, layer.categorical, self.nodata, regrouping
        )
        return Polygons.plan(layer, column, Gaps.within(self.fill, workspace.grid), workspace)


class Numeric(Imagery, _RasterOrPolygons, CovariateSection):
    kind: Literal["numeric"] = "numeric"
    unit: str = Field("", description="The unit of the scaled values. Default: the source's.")

    def plan(self, name: str, planning: Planning) -> Covariate:
        workspace = planning.workspace
        if self._is_vector:
            return self._polygons(Layer(name, name, unit=self.unit), workspace)
        found = self.values(self.scenes(workspace.grid))
        layer = Layer(name, name, unit=self.unit or found.unit)
        return Mosaic.plan(layer, found.assets, workspace, fill=self.fill)


class Categorical(_RasterOrPolygons, CovariateSection):
    kind: Literal["categorical"]
    legend: dict[int, str] | str | None = Field(
        None,
        description='Labels, as { 1 = "loess" }, "corine" or "worldcover". Default: the source\'s.',
    )
    reclassify: dict[str, Codes] | str | None = Field(
        None,
        description="Each new class's codes, as { forest = [311, 312] }, or a level of CORINE: "
        '"corine-1", "corine-2" or "corine-3".',
    )
    unlisted: Unlisted = Field("error", description="What becomes of codes that reclassify omits.")

    @property
    def regrouping(self) -> Reclassification | None:
        return (
            None if self.reclassify is None else Reclassification.of(self.reclassify, self.unlisted)
        )

    def plan(self, name: str, planning: Planning) -> Covariate:
        workspace, table = planning.workspace, self.regrouping
        labels = legend(self.legend) if self.legend else ()
        labels = table.labelled(labels) if table else labels
        if self._is_vector:
            return self._polygons(
                Layer(name, name, categorical=True, legend=labels), workspace, table
            )
        found = self.values(self.scenes(workspace.grid))
        assets = [a.then(Reclassified(table, a.file.address)) if table else a for a in found.assets]
        labels = labels if table else labels or found.legend
        layer = Layer(name, name, categorical=True, legend=labels)
        return Mosaic.plan(layer, assets, workspace, fill=self.fill)


class CoordinatesSection(CovariateSection):
    kind: Literal["coordinates"]
    directions: int = Field(2, ge=2, le=36, description="Evenly spaced axes; 2 gives x and y.")

    def plan(self, name: str, planning: Planning) -> Covariate:
        return Coordinates(name, planning.workspace.grid, self.directions)
