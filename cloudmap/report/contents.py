"""What a run's own folder says of it: its record, its metrics and its maps."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cloudmap.errors import InputError, suggest
from cloudmap.grid import Grid
from cloudmap.samples.layout import Depth
from cloudmap.store.folder import Folder

Json = Mapping[str, Any]
APPLICABLE = "applicable"


@dataclass(frozen=True)
class Map:
    """One asset of the STAC item. ``mean`` is over every mapped cell."""

    name: str
    href: str
    property: str
    statistic: str
    meaning: str
    unit: str
    mean: float | None

    @cached_property
    def family(self) -> str:
        """Maps of one property and family share a colour scale, whatever their depth."""
        return "quantile" if re.fullmatch(r"q\d+(p\d+)?", self.statistic) else self.statistic


@dataclass(frozen=True)
class Subject:
    """One property at one depth, which is "" for one-layer data."""

    property: str
    depth: str
    maps: tuple[Map, ...]

    @cached_property
    def label(self) -> str:
        return f"{self.property} at {self.depth}" if self.depth else self.property

    @cached_property
    def unit(self) -> str:
        return self.maps[0].unit

    @cached_property
    def applicable(self) -> float | None:
        """The share of the map inside the area of applicability."""
        return next((own.mean for own in self.maps if own.statistic == APPLICABLE), None)


@dataclass(frozen=True)
class Contents:
    folder: Folder
    record: Json
    metrics: Json
    grid: Grid
    subjects: tuple[Subject, ...]

    @classmethod
    def read(cls, folder: Folder) -> "Contents":
        try:
            record, metrics, item = map(
                folder.read_json, ("run.json", "metrics.json", "maps/item.json")
            )
        except FileNotFoundError:
            raise InputError(
                f"{folder.url} is not the folder of a run. Give OUTPUT/latest or OUTPUT/runs/<id>."
            ) from None
        return cls(folder, record, metrics, _grid(item), _subjects(item, folder / "maps"))

    @property
    def maps(self) -> list[Map]:
        return [own for subject in self.subjects for own in subject.maps]

    @property
    def designs(self) -> list[str]:
        """The validation designs, first the one that best stands for the map's accuracy."""
        found = dict.fromkeys(score["design"] for score in self.metrics["scores"])
        return sorted(found, key=lambda name: (name != "holdout", name != "knndm"))

    @property
    def compositions(self) -> Mapping[str, Sequence[str]]:
        """The parts of each whole that was modelled as log-ratios."""
        mapped = dict.fromkeys(own.property for own in self.subjects)
        usual = {
            "texture": [name for name in mapped if name.casefold() in ("sand", "silt", "clay")]
        }
        modelled = {own["property"] for own in self.metrics.get("importance") or ()}
        named = self.record["job"].get("compositions") or usual
        return {name: parts for name, parts in named.items() if f"{name}_ilr1" in modelled}

    def entries(self, table: str, subject: Subject) -> list[Json]:
        """What one of the lists in metrics.json holds on a subject, if the run has that list."""
        about = subject.property, subject.depth
        return [e for e in self.metrics.get(table) or () if (e["property"], e["depth"]) == about]

    def scores(self, subject: Subject) -> list[Json]:
        """In the order of ``designs``."""
        order = self.designs
        return sorted(self.entries("scores", subject), key=lambda own: order.index(own["design"]))

    def sample_size(self, score: Json) -> int:
        """How many samples stand behind a score, whose ``n`` counts each again in every repeat."""
        repeated = score["design"] in ("random", "blocks") and not self.record.get("fitted_by")
        return score["n"] // (self.record["job"]["validation"]["repeats"] if repeated else 1)

    def find(self, name: str | None, depth: str | None) -> Subject:
        """The first subject of that property and depth ("0-5" or "0-5cm"); None is any."""
        own = [subject for subject in self.subjects if name in (None, subject.property)]
        if not own:
            known = [subject.property for subject in self.subjects]
            raise InputError(f"The run has no property {name!r}. {suggest(str(name), known)}")
        for subject in own:
            if depth in (None, subject.depth, subject.depth.removesuffix("cm")):
                return subject
        known = [subject.depth for subject in own if subject.depth]
        remedy = suggest(str(depth), known) if known else "It has one layer: give no depth."
        raise InputError(f"The run has no depth {depth!r}. {remedy}")


def _grid(item: Json) -> Grid:
    own = item["properties"]
    dx, _, left, _, dy, top = own["proj:transform"][:6]
    crs = f"EPSG:{own['proj:epsg']}" if own["proj:epsg"] else own["proj:wkt2"]
    return Grid(crs, left, top, dx, -dy, *own["proj:shape"])


def _subjects(item: Json, folder: Folder) -> tuple[Subject, ...]:
    found = defaultdict(list)
    for name, asset in item["assets"].items():
        if "raster:bands" not in asset or "cloudmap:statistic" not in asset:
            continue
        band, own = asset["raster:bands"][0], asset["cloudmap:property"]
        depth = Depth(*asset["cloudmap:depth"]).label if asset["cloudmap:depth"] else ""
        found[own, depth].append(
            Map(
                name=name,
                href=folder.path(asset["href"].removeprefix("./")),
                property=own,
                statistic=asset["cloudmap:statistic"],
                meaning=asset["title"].removeprefix(own).partition(": ")[2],
                unit=band.get("unit", ""),
                mean=band["statistics"].get("mean"),
            )
        )
    return tuple(Subject(*about, tuple(maps)) for about, maps in found.items())
