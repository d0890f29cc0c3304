"""What four common products leave out of their items: fill values, scales and quality codes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cloudmap.errors import InputError, suggest
from cloudmap.series.quality import Quality
from cloudmap.sources.asset import Coding
from cloudmap.sources.classes import Legend, legend
from cloudmap.sources.stac.item import Item

PLANETARY_COMPUTER = "https://planetarycomputer.microsoft.com/api/stac/v1"


@dataclass(frozen=True)
class Preset:
    """``collections`` start with the Planetary Computer's. ``names`` map short names to asset keys.

    ``measured`` matches the assets to which the quality mask and the day of observation apply.
    ``coding`` takes an item, an asset's key and the coding that the item itself declares.
    """

    collections: tuple[str, ...] = ()
    default_asset: str | None = None
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    coding: Callable[[Item, str, Coding], Coding] = lambda item, key, declared: Coding()
    measured: str = "(?!)"
    quality: Quality | None = None
    legend: Legend = ()
    unit: str = ""


_MODIS = "250m_16_days_"
_MODIS_CODINGS = {
    "NDVI|EVI": Coding(0.0001, 0, (-3000,), (-2000, 10000)),
    ".*_reflectance": Coding(0.0001, 0, (-1000,), (0, 10000)),
    "composite_day_of_the_year": Coding(1, 0, (-1,), (1, 366)),
    "pixel_reliability": Coding(1, 0, (-1,), (0, 3)),
    "VI_Quality": Coding(1, 0, (65535,)),
}
_SENTINEL_2_BANDS = r"B(\d\d|8A)(_\d\dm)?|(coastal|blue|green|red|rededge\d|nir\d*|swir\d\d)(-jp2)?"


def _modis(item: Item, key: str, declared: Coding) -> Coding:
    """The scale must not come from the file, where NASA's 10000 is a divisor."""
    fits = (c for name, c in _MODIS_CODINGS.items() if re.fullmatch(f"{_MODIS}({name})", key))
    return next(fits, Coding())


def _sentinel_2(item: Item, key: str, declared: Coding) -> Coding:
    """ESA adds 1000 to the stored reflectance from processing baseline 04.00 on, whatever the date."""
    if not re.fullmatch(_SENTINEL_2_BANDS, key):
        return Coding(nodata=(0,) if key.lower().startswith("scl") else ())
    offset = declared.offset
    if offset is None:
        offset = 0.0 if _offset_removed(item) else _offset_of_baseline(item, declared)
    return Coding(0.0001, offset, (0, 65535))


def _offset_of_baseline(item: Item, declared: Coding) -> float:
    stated = item.properties.get("s2:processing_baseline") or item.properties.get(
        "processing:version"
    )
    if not re.fullmatch(r"\d+(\.\d+)?", str(stated)):
        raise _undecided(item, "states neither an offset nor its processing baseline")
    if float(str(stated)) < 4:
        return 0.0
    if declared.scale is not None:
        raise _undecided(item, f"declares a scale and no offset, though baseline {stated} has one")
    return -0.1


def require_clear_offset(item: Item, declared: Coding) -> None:
    """Earth Search's documents say to apply a declared offset, and its flag that this was done."""
    if declared.offset and _offset_removed(item):
        raise _undecided(
            item, f"declares the offset {declared.offset:g}, yet also that it is already applied"
        )


def _offset_removed(item: Item) -> bool:
    return any(
        value is True
        for key, value in item.properties.items()
        if key.endswith(":boa_offset_applied")
    )


def _undecided(item: Item, fault: str) -> InputError:
    return InputError(
        f"The item {item.id} {fault}. Look at stored numbers over deep water: set offset = 0 if "
        "they are near 0, or offset = -0.1 if near 1000. The collection sentinel-2-c1-l2a of Earth "
        "Search has no such doubt."
    )


PRESETS = {
    "modis-13q1": Preset(
        collections=("modis-13Q1-061",),
        default_asset="ndvi",
        names={
            "ndvi": (f"{_MODIS}NDVI",),
            "evi": (f"{_MODIS}EVI",),
            **{b.lower(): (f"{_MODIS}{b}_reflectance",) for b in ("red", "NIR", "blue", "MIR")},
            "mask": (f"{_MODIS}pixel_reliability",),
            "day": (f"{_MODIS}composite_day_of_the_year",),
        },
        coding=_modis,
        measured=f"{_MODIS}(NDVI|EVI|.*_reflectance)",
        quality=Quality(keep=(0, 1)),
    ),
    "sentinel-2-l2a": Preset(
        collections=("sentinel-2-l2a", "sentinel-2-c1-l2a"),
        names={
            **{"blue": ("B02", "B02_10m"), "green": ("B03", "B03_10m"), "red": ("B04", "B04_10m")},
            **{
                "nir": ("B08", "B08_10m"),
                "swir16": ("B11", "B11_20m"),
                "swir22": ("B12", "B12_20m"),
            },
            "mask": ("SCL", "scl", "SCL_20m"),
        },
        coding=_sentinel_2,
        measured=_SENTINEL_2_BANDS,
        quality=Quality(keep=(4, 5, 6, 7)),
    ),
    "copernicus-dem": Preset(
        collections=("cop-dem-glo-30", "cop-dem-glo-90"),
        default_asset="data",
        coding=lambda item, key, declared: Coding(nodata=(-32767,)),
        unit="m",
    ),
    "worldcover": Preset(
        collections=("esa-worldcover",),
        default_asset="map",
        coding=lambda item, key, declared: Coding(nodata=(0,) if key == "map" else ()),
        legend=legend("worldcover"),
    ),
    "none": Preset(),
}


def preset(name: str | None, collection: str | None = None) -> Preset:
    """The named preset or, without a name, the one for a collection."""
    if name is None:
        return next((p for p in PRESETS.values() if collection in p.collections), PRESETS["none"])
    if name.lower() not in PRESETS:
        raise InputError(f"{name!r} is not a preset. {suggest(name, PRESETS)}")
    return PRESETS[name.lower()]
