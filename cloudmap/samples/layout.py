"""Which columns of a sample table mean what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cloudmap.samples.formats import TableFile
from cloudmap.samples.measurements import Measurand
from cloudmap.samples.numbers import Mark
from cloudmap.samples.table import Cell


class Depth(NamedTuple):
    """An interval in centimetres below the surface."""

    top: float
    bottom: float

    @property
    def label(self) -> str:
        return f"{self.top:g}-{self.bottom:g}cm"


def depth_label(depth: Depth | None) -> str:
    """As tables give it: "0-5cm", and "" for one-layer data."""
    return depth.label if depth else ""


@dataclass(frozen=True)
class Position:
    """The columns of a site's id and coordinates. A vector file needs no ``x``, ``y`` or ``crs``."""

    x: str | None = None
    y: str | None = None
    crs: str | None = None
    site: str | None = None


@dataclass(frozen=True)
class Layering:
    """Where a row's depths are, in two columns or as "0-5" in one, and the depths to be mapped."""

    depths: tuple[Depth, ...]
    top: str | None = None
    bottom: str | None = None
    interval: str | None = None
    method: Literal["spline", "weighted"] = "spline"
    min_coverage: float = 0.6

    @property
    def in_rows(self) -> bool:
        """Whether each row is a horizon. If not, each depth has its own columns."""
        return bool(self.top or self.interval)


@dataclass(frozen=True)
class Layout:
    """``sites`` is a second table, joined by site. ``where`` and ``holdout`` list a column's values."""

    file: TableFile
    position: Position
    layering: Layering | None = None
    sites: TableFile | None = None
    decimal: Mark | None = None
    missing: tuple[Cell, ...] = ()
    where: Mapping[str, tuple[Cell, ...]] = field(default_factory=dict)
    holdout: Mapping[str, tuple[Cell, ...]] = field(default_factory=dict)
    fold: str | None = None


@dataclass(frozen=True)
class Variable:
    """A property's column, or its column for each depth. ``error`` is an sd, or a column of them."""

    name: str
    columns: str | Mapping[Depth, str]
    measurand: Measurand = field(default_factory=Measurand)
    error: float | str | None = None

    @property
    def column_names(self) -> list[str]:
        return [self.columns] if isinstance(self.columns, str) else list(self.columns.values())
