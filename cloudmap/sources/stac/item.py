"""A STAC item, of version 1.0 or 1.1, and what it says about an asset.

Items are read as plain JSON. Real catalogues bend the schema, and only a few fields matter here.
"""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from affine import Affine

from cloudmap.errors import InputError
from cloudmap.grid import Bounds
from cloudmap.sources.asset import Coding
from cloudmap.sources.classes import Legend
from cloudmap.sources.period import Period

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Item:
    """``time`` is in UTC: the item's datetime or, without one, its start. ``base`` is its place."""

    id: str
    collection: str | None
    time: datetime.datetime
    period: Period
    bbox: Bounds | None
    properties: Json = field(repr=False)
    assets: Json = field(repr=False)
    base: str = field(repr=False)

    @classmethod
    def parse(cls, content: Json, base: str, collection: str | None = None) -> "Item":
        try:
            properties, assets = content["properties"], content["assets"]
            time = _utc(properties.get("datetime") or properties["start_datetime"])
            start, end = (
                _utc(properties[key]) if properties.get(key) else time
                for key in ("start_datetime", "end_datetime")
            )
            box = [float(edge) for edge in content.get("bbox") or ()]
            bbox = (box[0], box[1], box[len(box) // 2], box[len(box) // 2 + 1]) if box else None
            period = Period(min(start, time).date(), max(end, time).date())
            named = {key: dict(entry, href=str(entry["href"])) for key, entry in assets.items()}
            collection = content.get("collection") or collection
            return cls(str(content["id"]), collection, time, period, bbox, properties, named, base)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            name = content.get("id") if isinstance(content, dict) else None
            raise InputError(
                f"The item {name!r} of {base} is not a STAC item ({type(error).__name__}: {error}). "
                "It needs an id, assets with an href, and a datetime or start_datetime."
            ) from None

    @property
    def processed(self) -> str:
        """Sorts a reprocessed scene after the one that it replaces."""
        keys = ("s2:generation_time", "processing:datetime", "created")
        return next((str(self.properties[key]) for key in keys if self.properties.get(key)), "")

    def describe(self, key: str, band: int | str | None) -> "Description":
        """One band of an asset, by number or name. None is its only band."""
        entry = self.assets[key]
        lists = [entry.get(name) or [] for name in ("eo:bands", "raster:bands", "bands")]
        bands = [
            {name: value for one in lists if i < len(one) for name, value in one[i].items()}
            for i in range(max(map(len, lists)))
        ]
        number = _band_number(band, bands)
        if number is None:
            fault = "the job names none" if band is None else f"{band!r} is not one of them"
            raise InputError(
                f"The asset {key!r} of item {self.id} lists {len(bands)} bands, and {fault}. "
                "Set band to a number from 1."
            )
        own = bands[number - 1] if bands else {}
        return Description(number, {**self.properties, **entry, **own})

    def key_named(self, name: str) -> str | None:
        """The asset with this key, or else the only one whose single band has this common name."""
        if name in self.assets:
            return name
        keys = [key for key, entry in self.assets.items() if _common_names(entry) == [name]]
        return keys[0] if len(keys) == 1 else None

    @property
    def raster_keys(self) -> list[str]:
        return [
            key
            for key, entry in self.assets.items()
            if ("tiff" in entry.get("type", "") or entry["href"].endswith((".tif", ".tiff")))
            and not {"thumbnail", "overview"} & set(entry.get("roles") or ())
        ]


@dataclass(frozen=True)
class Description:
    """The fields of a band, over those of its asset, over those of its item, as STAC 1.1 has it."""

    band: int
    fields: Json = field(repr=False)

    @property
    def coding(self) -> Coding:
        scale, offset = (self._first(f"raster:{name}", name) for name in ("scale", "offset"))
        nodata = self.fields.get("nodata")
        return Coding(
            None if scale is None else float(scale),
            None if offset is None else float(offset),
            () if nodata in (None, "nan") else (float(nodata),),
        )

    @property
    def legend(self) -> Legend:
        classes = self.fields.get("classification:classes") or ()
        labels = {
            int(one["value"]): one.get("title") or one.get("description") or one.get("name", "")
            for one in classes
            if not one.get("nodata")
        }
        return tuple(sorted(labels.items()))

    @property
    def crs(self) -> str | None:
        code = self._first("proj:code", "proj:epsg", "proj:wkt2")
        return f"EPSG:{code}" if isinstance(code, int) else code

    @property
    def pixels(self) -> tuple[Affine, int, int] | None:
        """The transform, height and width. They only bound a footprint; the file's own are read."""
        transform, shape = self.fields.get("proj:transform"), self.fields.get("proj:shape")
        return (Affine(*transform[:6]), shape[0], shape[1]) if transform and shape else None

    def _first(self, *names: str) -> Any:
        return next((self.fields[n] for n in names if self.fields.get(n) is not None), None)


def _band_number(band: int | str | None, bands: list[dict[str, Any]]) -> int | None:
    if band is None:
        return 1 if len(bands) <= 1 else None
    if isinstance(band, int):
        return band if 1 <= band <= (len(bands) or band) else None
    names = [[one.get(key) for key in ("name", "common_name", "eo:common_name")] for one in bands]
    return next((number for number, own in enumerate(names, 1) if band in own), None)


def _common_names(entry: Json) -> list[str | None]:
    bands = entry.get("bands") or entry.get("eo:bands") or [entry]
    return [band.get("eo:common_name") or band.get("common_name") for band in bands]


def _utc(text: str) -> datetime.datetime:
    time = datetime.datetime.fromisoformat(text.upper())
    return time.astimezone(datetime.UTC).replace(tzinfo=None) if time.tzinfo else time
