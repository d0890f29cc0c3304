"""The keys that make a vegetation index from bands, and that date a source's images."""

import datetime
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from cloudmap.covariates.gaps import Gaps
from cloudmap.covariates.stored import Images
from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.job.section import Location
from cloudmap.job.source import Companion, Source, spell_out
from cloudmap.job.stac import PeriodText
from cloudmap.series.indices import BANDS
from cloudmap.sources.asset import Asset
from cloudmap.sources.dates import FORMATS, read_dates, require_format
from cloudmap.sources.local import Dating
from cloudmap.sources.period import Period
from cloudmap.sources.rules import Index
from cloudmap.sources.scenes import Found, Part, Scenes, by_date


class Imagery(Source):
    index: Literal["ndvi", "evi"] | None = Field(
        None, description="An index to compute from bands."
    )
    red: Companion | None = Field(
        None, description="For an index. Default with STAC: by common name."
    )
    nir: Companion | None = Field(None, description="For an index: the near infrared.")
    blue: Companion | None = Field(None, description="For EVI.")

    @model_validator(mode="before")
    @classmethod
    def _bare_bands(cls, table: Any) -> Any:
        if isinstance(table, dict) and not table.get("index") and any(map(table.get, BANDS["evi"])):
            raise ValueError('red, nir and blue are for an index. Add index = "ndvi" or "evi".')
        return spell_out(table, BANDS["evi"])

    def _part(self) -> Part:
        return self._band("red") if self.index else super()._part()

    def _band(self, role: str) -> Part:
        """The covariate's own scale, offset, nodata and valid_range are those of its bands."""
        part = (getattr(self, role) or Companion()).part(role, self)
        return replace(part, coding=part.coding.over(self.coding))

    def _unmasked(self, scenes: Scenes) -> Found:
        found = super()._unmasked(scenes)
        if not self.index:
            return found
        others = [scenes.beside(self._band(role), found.assets) for role in BANDS[self.index][1:]]
        rules = (Index(self.index, bands) for bands in zip(*others, strict=True))
        return Found([red.then(rule) for red, rule in zip(found.assets, rules, strict=True)])


class Timed(Source):
    dates: tuple[datetime.date, ...] | Location | None = Field(
        None,
        description="For files: a date for each band of each file, in order, or a CSV file of them. "
        "Default: from band descriptions or file names.",
    )
    date_format: Annotated[str, AfterValidator(require_format)] | None = Field(
        None, description='How those names spell dates, such as "%d-%m-%Y". Default: year first.'
    )
    period: PeriodText | None = Field(
        None, description='The dates to use: "2009", "2009-03/2012-02" or "last 3 years".'
    )

    def dating(self, normals: bool = False) -> Dating:
        if self.stac and (self.dates or self.date_format):
            raise InputError("Items have their own dates. Remove dates and date_format, or stac.")
        formats = (self.date_format,) if self.date_format else FORMATS
        dates = read_dates(self.dates, formats) if isinstance(self.dates, str) else self.dates
        return Dating(tuple(dates or ()), formats, Period.parse(self.period), normals)

    def images(self, assets: list[Asset], grid: Grid) -> Images:
        return Images(by_date(assets), Gaps.within(self.fill, grid))
