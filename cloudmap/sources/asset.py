"""An asset: one band of one raster file, whether a path or a catalogue named it."""

import datetime
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from numpy.typing import NDArray

from cloudmap.grid import Bounds
from cloudmap.projection import intersects
from cloudmap.sources.signing import Signer


@dataclass(frozen=True)
class Coding:
    """How stored numbers become values: value = stored × scale + offset.

    ``nodata`` and ``valid_range`` are in stored numbers. A scale or offset of None is left to the
    next authority, and in the end to the file.
    """

    scale: float | None = None
    offset: float | None = None
    nodata: tuple[float, ...] = ()
    valid_range: tuple[float, float] | None = None

    def over(self, other: "Coding") -> "Coding":
        """This coding, completed by one of less authority. Nodata counts wherever it is declared.

        >>> Coding(scale=2, nodata=(0,)).over(Coding(scale=5, offset=1, nodata=(-1,)))
        Coding(scale=2, offset=1, nodata=(0, -1), valid_range=None)
        """
        return Coding(
            other.scale if self.scale is None else self.scale,
            other.offset if self.offset is None else self.offset,
            self.nodata + other.nodata,
            self.valid_range or other.valid_range,
        )


@dataclass(frozen=True)
class File:
    """An input file as the plan found it.

    ``href`` may hold a signature, so it is kept out of keys and reprs; ``address`` is the same
    place without secrets. ``version`` is the size with the ETag or modification time, or None
    where it cannot be checked again. ``item`` identifies the catalogue entry that named the file.
    Unless it is ``alone``, a remote TIFF is opened with its sidecars.
    """

    href: str = field(compare=False, repr=False)
    address: str
    version: str | None = None
    item: str | None = None
    signer: Signer | None = field(default=None, compare=False)
    alone: bool = field(default=True, compare=False)

    @property
    def is_remote(self) -> bool:
        return "://" in self.href


Beside = Callable[[tuple["Asset", ...], bool], NDArray]
"""Reads a mosaic of other assets, as classes or not, at the pixels in hand."""


class Rule(Protocol):
    """A change to an asset's pixels before they are resampled. As a dataclass it enters keys."""

    @property
    def companions(self) -> tuple["Asset", ...]:
        """The other assets that it reads."""

    def apply(self, values: NDArray, beside: Beside) -> NDArray: ...


@dataclass(frozen=True)
class Asset:
    """One band, counted from 1.

    ``footprint`` bounds it in the CRS of the job's grid, so that a tile opens only the files that
    it needs; None is anywhere. ``sidecars`` are the other files that GDAL reads with it.
    """

    file: File
    band: int = 1
    coding: Coding = Coding()
    time: datetime.datetime | None = None
    footprint: Bounds | None = field(default=None, compare=False)
    sidecars: tuple[File, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def files(self) -> set[File]:
        """Its own, and those that its rules read."""
        return {self.file}.union(*(own.files for rule in self.rules for own in rule.companions))

    def then(self, rule: Rule) -> "Asset":
        return replace(self, rules=(*self.rules, rule))


def reaching(assets: Iterable[Asset], bounds: Bounds) -> tuple[Asset, ...]:
    """Those that may have pixels in a box of the grid."""
    return tuple(a for a in assets if not a.footprint or intersects(a.footprint, bounds))
