"""What a raster file says about itself, and the assets that paths and globs name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import rasterio
from affine import Affine

from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid
from cloudmap.projection import reproject_bounds
from cloudmap.sources import files, gdal
from cloudmap.sources.asset import Asset, Coding, File
from cloudmap.store.overlap import WIDE, overlapped


@dataclass(frozen=True)
class Header:
    """``descriptions`` and ``units`` have one entry a band, empty where the file gives none."""

    file: File
    crs: str
    transform: Affine
    height: int
    width: int
    descriptions: tuple[str, ...]
    units: tuple[str, ...]
    sidecars: tuple[File, ...]
    nodata: float | None = None

    @property
    def bounds(self) -> Bounds:
        corners = [(col, row) for col in (0, self.width) for row in (0, self.height)]
        x, y = zip(*(self.transform @ corner for corner in corners), strict=True)
        return min(x), min(y), max(x), max(y)

    def asset(self, grid: Grid, band: int | str | None, coding: Coding) -> Asset:
        """One band, by number or description. None is the only band."""
        # A cell is interpolated from pixels up to one pixel away, so it must find those too.
        reach = 1.5 * abs(self.transform.determinant) ** 0.5
        left, bottom, right, top = self.bounds
        grown = left - reach, bottom - reach, right + reach, top + reach
        footprint = reproject_bounds(grown, self.crs, grid.crs)
        return Asset(self.file, self._number(band), coding, None, footprint, self.sidecars)

    def _number(self, band: int | str | None) -> int:
        count = len(self.descriptions)
        if band is None and count == 1:
            return 1
        if isinstance(band, int) and 1 <= band <= count:
            return band
        if isinstance(band, str) and self.descriptions.count(band) == 1:
            return self.descriptions.index(band) + 1
        fault = "the job names none" if band is None else f"{band!r} does not name one of them"
        raise InputError(
            f"{self.file.address} has {count} band{'s' * (count > 1)}, and {fault}. "
            f"Set band to a number from 1 to {count}, or to a band's description."
        )


def read_header(file: File) -> Header:
    def read() -> Header:
        with gdal.environment(), gdal.open_raster(file) as dataset:
            return Header(
                file,
                dataset.crs.to_wkt(),
                dataset.transform,
                dataset.height,
                dataset.width,
                tuple(text or "" for text in dataset.descriptions),
                tuple(text or "" for text in dataset.units),
                tuple(dict.fromkeys(_sidecars(dataset.files, set()))),
                dataset.nodata,
            )

    return gdal.retrying(file, read)


def _sidecars(names: Sequence[str], seen: set[str]) -> Iterator[File]:
    """The files that GDAL lists after a raster's own, through any nested VRTs."""
    seen.add(names[0])
    for name in names[1:]:
        if name in seen or name.endswith(".ovr"):
            continue
        yield _file_of(name)
        if name.lower().endswith(".vrt"):
            with rasterio.open(name) as nested:
                yield from _sidecars(nested.files, seen)


def _file_of(name: str) -> File:
    """From one of GDAL's names, which may be that of a part, as NETCDF:"rain.nc":pr is."""
    if part := re.match(r'[\w:]+:"([^"]+)"', name):
        name = part[1]
    href = re.sub("^/vsis3/", "s3://", name).removeprefix("/vsicurl/")
    opaque = re.match(r"/vsi|(?!s3:|https?:)\w{2,}:", href)
    return files.unversioned(href) if opaque else files.find(href)


def read_headers(patterns: Sequence[str], numbered: bool = False) -> list[Header]:
    """The header of each file that the paths and globs name, in their order.

    A glob's files are in the order of their names, in which 2 comes before 10 if ``numbered``.
    """
    order = _by_number if numbered else str
    hrefs = dict.fromkeys(
        href for pattern in patterns for href in sorted(files.expand(pattern), key=order)
    )
    lanes = WIDE if any("://" in href for href in hrefs) else 1
    return list(overlapped(lambda href: read_header(files.find(href)), hrefs, lanes))


def _by_number(href: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), href)
