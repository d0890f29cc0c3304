"""Scenes: what was recorded at one place and time, whether files or a catalogue hold it."""

import datetime
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cloudmap.sources.asset import Asset, Coding
from cloudmap.sources.classes import Legend


@dataclass(frozen=True)
class Part:
    """One band of every scene, such as its red reflectance or its quality codes.

    ``role`` is the key that asked for it. Files have a ``source``, and items an ``asset``.
    """

    role: str
    source: tuple[str, ...] = field(default=(), repr=False)
    asset: str | None = None
    band: int | str | None = None
    coding: Coding = field(default_factory=Coding)


@dataclass(frozen=True)
class Found:
    """Assets, and what their source says of their values."""

    assets: list[Asset]
    unit: str = ""
    legend: Legend = ()


class Scenes(Protocol):
    def find(self, part: Part) -> Found:
        """The part of each scene, in the order of a mosaic."""

    def beside(self, part: Part, assets: Sequence[Asset]) -> list[tuple[Asset, ...]]:
        """For each of the assets that ``find`` gave, this other part of the same scene."""


@dataclass(frozen=True)
class Dated:
    """The mosaic of one date."""

    date: datetime.date
    assets: tuple[Asset, ...]


def date_of(asset: Asset) -> datetime.date:
    assert asset.time is not None
    return asset.time.date()


def by_date(assets: Sequence[Asset]) -> tuple[Dated, ...]:
    """One mosaic a date, earliest first. Within a date the assets keep their order."""
    groups = itertools.groupby(sorted(assets, key=date_of), date_of)
    return tuple(Dated(date, tuple(group)) for date, group in groups)
