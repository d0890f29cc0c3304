"""Covariates derived from monthly climate."""

from typing import Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from cloudmap.climate.bioclim import VARIABLES, choose
from cloudmap.climate.normals import Normals
from cloudmap.covariates.climate import Climate, Monthly
from cloudmap.covariates.covariate import Covariate, Workspace
from cloudmap.job.imagery import Timed
from cloudmap.job.source import CovariateSection, Planning, spell_out
from cloudmap.job.stac import PeriodText

_SHARED = ("period", "fill")


class ClimateSource(Timed):
    unit: str | None = Field(
        None,
        description='"C", "K" or "F"; "mm", "m" or "in" a month, "mm/day", "m/day" or "kg m-2 s-1". '
        "Default: the source's, or else C and mm.",
    )

    def monthly(self, variable: str, workspace: Workspace) -> Monthly:
        found = self.values(self.scenes(workspace.grid, dating=self.dating(normals=True)))
        normals = Normals.of(variable, self.unit or found.unit)
        return Monthly.plan(normals, self.images(found.assets, workspace.grid), workspace)


class ClimateSection(CovariateSection):
    kind: Literal["climate"]
    tmin: ClimateSource | None = Field(
        None, description="Twelve months, or a dated series of them."
    )
    tmax: ClimateSource | None = Field(None, description="As tmin.")
    precipitation: ClimateSource | None = Field(None, description="As tmin.")
    period: PeriodText | None = Field(
        None, description='The years to average, such as "1991/2020".'
    )
    fill: float = Field(0.0, description="Fill gaps from cells up to this many metres away.")
    bioclim: StrictBool | tuple[int, ...] = Field(
        True,
        description="All bioclimatic variables that the sources allow, none, or some by number.",
    )
    monthly: StrictBool | tuple[Literal["tmin", "tmax", "precipitation"], ...] = Field(
        False,
        description="Whether the monthly normals are layers too: all, or those of some sources.",
    )

    @model_validator(mode="before")
    @classmethod
    def _hand_down(cls, table: Any) -> Any:
        table = spell_out(table, VARIABLES)
        if not isinstance(table, dict):
            return table
        shared = {key: table[key] for key in _SHARED if key in table}
        own = [name for name in VARIABLES if isinstance(table.get(name), dict)]
        return table | {name: shared | table[name] for name in own}

    @model_validator(mode="after")
    def _gives_layers(self) -> Self:
        if not self._sources:
            raise ValueError("give monthly tmin, tmax or precipitation, each a path or a table.")
        for name in set(self._monthly) - set(self._sources):
            raise ValueError(f"monthly names {name}, which has no source. Add it.")
        if not (self._numbers or self._monthly):
            raise ValueError(
                "this gives no layer. Set monthly = true, or add the sources for bioclim."
            )
        return self

    @property
    def _sources(self) -> dict[str, ClimateSource]:
        return {name: getattr(self, name) for name in VARIABLES if getattr(self, name)}

    @property
    def _numbers(self) -> tuple[int, ...]:
        return choose(self._sources, None if self.bioclim is True else self.bioclim or ())

    @property
    def _monthly(self) -> tuple[str, ...]:
        return tuple(self._sources) if self.monthly is True else self.monthly or ()

    def plan(self, name: str, planning: Planning) -> Covariate:
        workspace = planning.workspace
        sources = [
            source.monthly(variable, workspace) for variable, source in self._sources.items()
        ]
        return Climate.plan(name, sources, self._monthly, self._numbers, workspace)
