"""Scenes in files that paths, globs and URLs name."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cloudmap.climate.normals import months_of_any_year
from cloudmap.errors import InputError, redact
from cloudmap.grid import Bounds, Grid
from cloudmap.projection import crs_label, intersects
from cloudmap.sources.asset import Asset
from cloudmap.sources.dates import FORMATS, date_in, months_in
from cloudmap.sources.header import Header, read_headers
from cloudmap.sources.period import Period
from cloudmap.sources.scenes import Found, Part, date_of


@dataclass(frozen=True)
class Dating:
    """How images get their dates, and which are kept.

    ``dates`` has one for each image, in order. With ``normals``, twelve images need only months.
    """

    dates: tuple[datetime.date, ...] = ()
    formats: tuple[str, ...] = FORMATS
    period: Period = field(default_factory=Period)
    normals: bool = False


class _Image(NamedTuple):
    """``stacked`` says that the file's other bands are other dates."""

    header: Header
    asset: Asset
    stacked: bool

    @property
    def labels(self) -> list[str]:
        """Where its date may be written, in the order to look."""
        description = self.header.descriptions[self.asset.band - 1]
        if self.stacked:
            return [description]
        *folders, name = redact(self.header.file.href).split("/")
        return [description, name, "/".join(folders[-3:])]


class FileScenes:
    """With a ``dating``, each band of a file is a date, unless a part names its band."""

    def __init__(self, grid: Grid, dating: Dating | None = None) -> None:
        self._grid, self._dating = grid, dating
        self._headers: dict[tuple[str, ...], list[Header]] = {}
        self._found_dates: list[datetime.date] = []

    def find(self, part: Part) -> Found:
        images = self._images(part)
        assets = [image.asset for image in images]
        if not any(
            a.footprint is None or intersects(a.footprint, self._grid.bounds) for a in assets
        ):
            raise self._off_the_grid(images[0].header)
        if self._dating:
            self._found_dates = _dates(images, self._dating)
            assets = _stamped(assets, self._found_dates)
            if not _undated_normals(images, self._dating):
                assets = _within(assets, self._dating.period)
        return Found(assets, images[0].header.units[images[0].asset.band - 1])

    def beside(self, part: Part, assets: Sequence[Asset]) -> list[tuple[Asset, ...]]:
        images = self._images(part)
        others = [image.asset for image in images]
        if self._dating:
            # Images that have no dates of their own follow the order of the values.
            own = None if self._dating.dates else _written_dates(images, self._dating.formats)
            alike = own is None and len(images) == len(self._found_dates)
            dates = self._found_dates if alike else own or _dates(images, self._dating)
            others = _stamped(others, dates)
        same_time = defaultdict(list)
        for other in others:
            same_time[other.time].append(other)
        return [_covering(asset, same_time[asset.time], part) for asset in assets]

    def _images(self, part: Part) -> list[_Image]:
        if part.source not in self._headers:
            self._headers[part.source] = read_headers(part.source, numbered=bool(self._dating))
        images = []
        for header in self._headers[part.source]:
            count = len(header.descriptions)
            stacked = bool(self._dating) and part.band is None and count > 1
            asset = header.asset(self._grid, 1 if stacked else part.band, part.coding)
            bands = range(1, count + 1) if stacked else [asset.band]
            images += [_Image(header, replace(asset, band=band), stacked) for band in bands]
        return images

    def _off_the_grid(self, header: Header) -> InputError:
        return InputError(
            f"{header.file.address} does not overlap the grid: it covers {_span(header.bounds)} in "
            f"{crs_label(header.crs)}, and the grid {_span(self._grid.bounds)} in "
            f"{crs_label(self._grid.crs)}. Check the file and both coordinate systems."
        )


def _dates(images: list[_Image], dating: Dating) -> list[datetime.date]:
    if dating.dates:
        return _given_dates(images, list(dating.dates))
    dates = _undated_normals(images, dating) or _written_dates(images, dating.formats)
    if dates is None:
        lacking = next(image for image in images if not _written_dates([image], dating.formats))
        where = "description" if lacking.stacked else "description or file name"
        raise InputError(
            f"Band {lacking.asset.band} of {lacking.asset.file.address} has no date in its {where}. "
            "List the dates with dates = [...], or give their date_format; if the file's bands are "
            "not dates, choose one with band."
        )
    return dates


def _undated_normals(images: list[_Image], dating: Dating) -> list[datetime.date] | None:
    """Stand-in dates, if the images are the months of no year, which a period cannot pick from."""
    if dating.dates or not dating.normals:
        return None
    dates = _written_dates(images, dating.formats) or []
    # A date in the name of a file or folder may be that of its download, but a band's is its own.
    own = all(image.stacked for image in images) and len(set(dates)) > 1
    return None if own or len({date.month for date in dates}) == 12 else _normal_months(images)


def _given_dates(images: list[_Image], dates: list[datetime.date]) -> list[datetime.date]:
    if len(dates) == len(images):
        return dates
    if all(image.stacked and len(image.header.descriptions) == len(dates) for image in images):
        return [dates[image.asset.band - 1] for image in images]
    raise InputError(
        f"{images[0].asset.file.address} and its fellows hold {len(images)} images, but dates lists "
        f"{len(dates)}. Give one date for each band of each file, in order."
    )


def _written_dates(images: list[_Image], formats: Sequence[str]) -> list[datetime.date] | None:
    dates = []
    for image in images:
        found = (date_in(label, formats) for label in image.labels)
        if (date := next(filter(None, found), None)) is None:
            return None
        dates.append(date)
    return dates


def _normal_months(images: list[_Image]) -> list[datetime.date] | None:
    """Files of twelve bands start in January, unless the bands' descriptions say otherwise."""
    months = None
    if all(image.stacked and len(image.header.descriptions) == 12 for image in images):
        months = [
            (months_in(image.header.descriptions) or range(1, 13))[image.asset.band - 1]
            for image in images
        ]
    elif len(images) == 12:
        labels = zip(*(image.labels for image in images), strict=False)
        months = next(filter(None, map(months_in, labels)), None)
    return months_of_any_year(months) if months else None


def _stamped(assets: list[Asset], dates: list[datetime.date]) -> list[Asset]:
    times = (datetime.datetime.combine(date, datetime.time()) for date in dates)
    return [replace(asset, time=time) for asset, time in zip(assets, times, strict=True)]


def _within(assets: list[Asset], period: Period) -> list[Asset]:
    kept = [asset for asset in assets if date_of(asset) in period]
    if not kept:
        dates = sorted(map(date_of, assets))
        raise InputError(
            f"{assets[0].file.address} has no date in the period {period}: "
            f"its series runs from {dates[0]} to {dates[-1]}. Change period."
        )
    return kept


def _covering(asset: Asset, others: list[Asset], part: Part) -> tuple[Asset, ...]:
    """Those in the asset's own file, or else of its extent, or else all that it touches."""
    own = asset.footprint
    found = (
        [other for other in others if other.file == asset.file]
        or [other for other in others if own and other.footprint == own]
        or [o for o in others if not (own and o.footprint) or intersects(own, o.footprint)]
    )
    if not found:
        when = f" on {date_of(asset)}" if asset.time else ""
        raise InputError(
            f"{part.role} ({part.source[0]}) has nothing for {asset.file.address}{when}. "
            "Give it the same dates and extent as the values."
        )
    return tuple(found)


def _span(bounds: Bounds) -> str:
    return "x {0:.7g} to {2:.7g}, y {1:.7g} to {3:.7g}".format(*bounds)
