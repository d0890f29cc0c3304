"""Covariates derived from an image time series."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.series import DEFAULT_ATTRIBUTES, Series, SeriesSettings
from cloudmap.covariates.stored import Images
from cloudmap.errors import InputError, suggest
from cloudmap.grid import Grid
from cloudmap.job.imagery import Imagery, Timed
from cloudmap.job.section import as_list
from cloudmap.job.source import Companion, CovariateSection, Planning, spell_out
from cloudmap.series.harmonics import ATTRIBUTES, Harmonics
from cloudmap.sources.asset import Asset
from cloudmap.sources.rules import Observed
from cloudmap.sources.scenes import Scenes, date_of


class SeriesSection(Imagery, Timed, CovariateSection):
    kind: Literal["series"]
    day: Companion | Literal[False] | None = Field(
        None, description="Each pixel's day of the year. Default: the preset's; false for none."
    )
    harmonics: int | None = Field(
        None,
        ge=0,
        description="Waves a year to fit; 0 leaves the mean, trend and variance. "
        "Default: 1, or no fit if only components are asked for.",
    )
    trend: bool = Field(True, description="Whether the fit has a linear trend.")
    attributes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        DEFAULT_ATTRIBUTES, description=f"The fit's layers, from {', '.join(ATTRIBUTES)}."
    )
    components: int = Field(0, ge=0, description="Principal components over the dates.")
    unit: str = Field("", description="The unit of the scaled values. Default: the source's.")

    @model_validator(mode="before")
    @classmethod
    def _bare_day(cls, table: Any) -> Any:
        return spell_out(table, ("day",))

    @field_validator("attributes")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(ATTRIBUTES):
            raise ValueError(
                f"{name!r} is not an attribute of a series. {suggest(name, ATTRIBUTES)}"
            )
        return names

    def plan(self, name: str, planning: Planning) -> Covariate:
        grid = planning.workspace.grid
        scenes = self.scenes(grid, dating=self.dating())
        found = self.values(scenes)
        settings = self._settings(self.unit or found.unit)
        days = self._days(scenes, found.assets, grid) if settings.fitted else None
        values = self.images(found.assets, grid)
        return Series.plan(name, values, days, settings, planning.workspace, planning.area)

    def _settings(self, unit: str) -> SeriesSettings:
        alone = self.components and self.harmonics is None and self.attributes == DEFAULT_ATTRIBUTES
        model = (
            None
            if alone
            else Harmonics(1 if self.harmonics is None else self.harmonics, self.trend)
        )
        settings = SeriesSettings(model, self.attributes, self.components, unit)
        if not (settings.fitted or self.components):
            raise InputError(
                "These harmonics and attributes give no layer. Add some, or components."
            )
        return settings

    def _days(self, scenes: Scenes, assets: list[Asset], grid: Grid) -> Images | None:
        day = Companion() if self.day is None and self._offered("day", scenes) else self.day
        if not day:
            return None
        pairs = zip(assets, scenes.beside(day.part("day", self), assets), strict=True)
        return self.images([a.then(Observed(days, date_of(a))) for a, days in pairs], grid)
