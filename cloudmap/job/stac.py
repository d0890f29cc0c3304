"""The table that takes a covariate's rasters from a STAC catalogue."""

import datetime as dt
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from cloudmap.errors import InputError
from cloudmap.grid import Bounds
from cloudmap.job.section import Location, Locations, Section
from cloudmap.sources.period import Period
from cloudmap.sources.signing import PLANETARY_COMPUTER, Signer
from cloudmap.sources.stac import presets
from cloudmap.sources.stac.footprint import search_box
from cloudmap.sources.stac.query import Query, conditions
from cloudmap.sources.stac.scenes import Access, ItemScenes


def _period(value: Any) -> Any:
    """Let TOML's own numbers and dates stand for text, and a pair for a range."""
    if isinstance(value, list | tuple) and len(value) == 2:
        value = "{}/{}".format(*value)
    elif isinstance(value, int | dt.date):
        value = str(value)
    if isinstance(value, str):
        Period.parse(value)
    return value


def _query(value: Any) -> Any:
    return conditions(value) if isinstance(value, dict) else value


PeriodText = Annotated[str, BeforeValidator(_period)]


class Stac(Section):
    url: Locations = Field(
        (),
        description="A STAC API's root, a static catalogue, or files of items. "
        "Default with a preset: the Planetary Computer.",
    )
    collection: str | None = Field(None, description="The collection's id. Default: the preset's.")
    asset: str | None = Field(None, description="An asset's key or common name.")
    datetime: PeriodText | None = Field(
        None, description='"2009", "2009-03/2012-02", "2015/.." or "last 3 years".'
    )
    query: Annotated[dict[str, dict[str, Any]], BeforeValidator(_query)] = Field(
        {}, description='Tests of item properties, such as { "eo:cloud_cover" = { lt = 30 } }.'
    )
    filter: str | dict[str, Any] | None = Field(
        None, description="CQL2 as text or JSON, for an API."
    )
    preset: str | None = Field(
        None, description=f"One of {', '.join(presets.PRESETS)}. Default: by the collection's id."
    )
    signer: str | None = Field(
        None,
        description=f'"{PLANETARY_COMPUTER}", the default for that API, or a function from a URL to '
        'a signed one, as "package.module:function".',
    )
    alternate: str | None = Field(
        None, description='Read each asset\'s alternate href, such as "s3".'
    )
    relocate: dict[str, Location] = Field(
        {}, description="Replaces the start of each href, to read from a mirror."
    )

    @model_validator(mode="after")
    def _findable(self) -> Self:
        if not presets.preset(self.preset).collections and not self.url:
            raise ValueError("give the catalogue's url, or a preset.")
        return self

    def scenes(self, crs: str, bounds: Bounds, period: Period, dated: bool) -> ItemScenes:
        """Search within bounds. With ``dated``, an item must start in the period, not just touch it."""
        from cloudmap.sources.stac.search import search  # pystac-client is slow to import

        urls = self.url or (presets.PLANETARY_COMPUTER,)
        hosted = urls[0].startswith(presets.PLANETARY_COMPUTER)
        access = Access(self._signer(hosted), self.alternate, self.relocate)
        period &= Period.parse(self.datetime)
        if not period:
            raise InputError("period and stac.datetime have no day in common. Keep one of them.")
        usual = next(iter(presets.preset(self.preset).collections), None)
        query = Query(
            search_box(bounds, crs), self.collection, period, self.query, self.filter, dated
        )
        items = search(urls, query, usual)
        return ItemScenes(items, crs, presets.preset(self.preset, items[0].collection), access)

    def _signer(self, hosted: bool) -> Signer | None:
        name = self.signer or (PLANETARY_COMPUTER if hosted and not self.relocate else None)
        signer = Signer(name) if name else None
        if signer:
            signer.load()
        return signer
