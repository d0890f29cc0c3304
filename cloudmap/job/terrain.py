"""Covariates derived from an elevation model."""

from dataclasses import fields
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.terrain.extent import search_bounds
from cloudmap.covariates.terrain.settings import (
    BYTES_PER_WHOLE_CELL,
    MULTISCALE,
    UNITS,
    WHOLE,
    TerrainSettings,
)
from cloudmap.job.section import as_list
from cloudmap.job.source import CovariateSection, Planning, Source

_DEFAULT = TerrainSettings()


class TerrainSection(Source, CovariateSection):
    kind: Literal["terrain"]
    attributes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        _DEFAULT.attributes,
        description=f"By default those of every scale: {', '.join(MULTISCALE)}. At the base scale "
        f"also: {', '.join(name for name in UNITS if name not in MULTISCALE)}.",
    )
    octaves: StrictInt | Literal["auto"] = Field(
        _DEFAULT.octaves,
        description='How often the pyramid halves the resolution; 0 is the base scale only. "auto" '
        "follows the samples' variogram range and the DEM's extent.",
    )
    intermediate: int = Field(_DEFAULT.intermediate, description="Levels between octaves, 0 to 3.")
    routing: Literal["mfd", "d8"] = Field(
        _DEFAULT.routing, description="Flow goes to every lower neighbour, or to the steepest."
    )
    margin: float | None = Field(
        _DEFAULT.margin,
        description="Metres of the DEM beyond the grid to analyse. Default: as much as keeps within "
        "4 times the grid's cells, or if that is more, within 4 million cells and 134 million of the "
        "DEM's pixels.",
    )
    resolution: float | Literal["grid", "source"] = Field(
        _DEFAULT.resolution,
        description='Derive the base scale at about this cell size in metres, or at the "source"\'s '
        "own, and average it to the grid.",
    )
    flatness_slope: float = Field(
        _DEFAULT.flatness_slope,
        description="The first slope threshold of mrvbf and mrrtf, in percent.",
    )
    channel_order: int = Field(
        _DEFAULT.channel_order, description="The least Strahler order of a channel."
    )
    wind_towards: int = Field(
        _DEFAULT.wind_towards,
        description="For air_flow_height: degrees clockwise from north, a multiple of 45.",
    )
    downslope_drop: float = Field(
        _DEFAULT.downslope_drop, description="The fall, in metres, of downslope_gradient."
    )
    whole_cells: int = Field(
        _DEFAULT.whole_cells,
        description=f"The most cells for which to derive {', '.join(WHOLE)}, which take up to "
        f"{BYTES_PER_WHOLE_CELL} bytes a cell in one worker.",
    )

    @model_validator(mode="after")
    def _valid_settings(self) -> Self:
        self.settings()
        return self

    def settings(self) -> TerrainSettings:
        keys = {field.name for field in fields(TerrainSettings)} & type(self).model_fields.keys()
        return TerrainSettings(**{key: getattr(self, key) for key in keys})

    def plan(self, name: str, planning: Planning) -> Covariate:
        from cloudmap.covariates.terrain.covariate import Terrain  # numba loads only for terrain

        workspace, settings = planning.workspace, self.settings()
        assets = self.assets(workspace.grid, search_bounds(workspace.grid, settings))
        reach = planning.variogram_range() if self.octaves == "auto" else None
        return Terrain.plan(name, assets, workspace, settings, reach, planning.bounded_margin)
