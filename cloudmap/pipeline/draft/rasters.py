"""Sort the files that a user names into the sources of covariates: single, mosaic or dated."""

import glob
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from cloudmap.errors import InputError, redact
from cloudmap.grid import Bounds
from cloudmap.pipeline.draft.lines import absolute
from cloudmap.projection import parse_crs
from cloudmap.sources import files
from cloudmap.sources.dates import FORMATS, date_in
from cloudmap.sources.header import Header, read_headers

LEAST_DATES = 6
"""Fewer images are better used as they are than as a series."""
VECTOR = (".gpkg", ".geojson", ".shp", ".fgb")
_NUMBERING = r"([\W_\d]|(?<![A-Za-z])[A-Za-z](?![A-Za-z]))+$"
"""Digits and lone letters at the end of a name, as in dem_N47E01."""
_BESIDE = (
    ".xml",
    ".ovr",
    ".csv",
    ".txt",
    ".md",
    ".prj",
    ".tfw",
    ".qml",
    ".dbf",
    ".shx",
    ".cpg",
    ".toml",
)


@dataclass(frozen=True)
class Raster:
    """The files of one covariate. ``dates`` counts the images of a series, and is otherwise 0."""

    headers: tuple[Header, ...]
    dates: int = 0

    @property
    def first(self) -> Header:
        return self.headers[0]

    @property
    def stem(self) -> str:
        """What the files' names have in common, or failing that, their folder's name."""
        paths = [PurePosixPath(redact(own.file.href).replace(os.sep, "/")) for own in self.headers]
        if len(paths) == 1:
            return paths[0].stem
        shared = _shared_start([path.stem for path in paths])
        return re.sub(_NUMBERING, "", shared) or paths[0].parent.name

    @cached_property
    def bounds(self) -> Bounds:
        edges = np.array([own.bounds for own in self.headers])
        return tuple(np.r_[edges[:, :2].min(axis=0), edges[:, 2:].max(axis=0)].tolist())

    @cached_property
    def metres(self) -> float:
        """The side of a pixel. In degrees, that along a meridian."""
        crs, transform = parse_crs(self.first.crs), self.first.transform
        unit = 111_200 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
        return float(np.hypot(transform.b, transform.e)) * unit

    @property
    def source(self) -> list[str]:
        """A glob that finds these files and no others, or else all their addresses."""
        hrefs = [own.file.href for own in self.headers]
        if len(hrefs) < 3 or any(map(files.is_web, hrefs)):
            return hrefs
        start = _shared_start(hrefs)
        end = _shared_start([href[len(start) :][::-1] for href in hrefs])[::-1]
        pattern = f"{glob.escape(start)}*{glob.escape(end)}"
        try:
            return [pattern] if files.expand(pattern) == sorted(hrefs) else hrefs
        except InputError:
            return hrefs


def expand(names: Sequence[str]) -> list[str]:
    """The files of paths, globs and folders, without the sidecars that a shell's * sweeps up."""
    found = []
    for href in map(absolute, names):
        found += files.expand(f"{glob.escape(href)}/**/*.tif*" if os.path.isdir(href) else href)
    return [href for href in dict.fromkeys(found) if not href.lower().endswith(_BESIDE)]


def find_rasters(hrefs: Sequence[str]) -> list[Raster]:
    """Files whose names differ only in their numbers are tiles if they do not overlap, or else dates."""
    alike = defaultdict(list)
    for header in read_headers(hrefs):
        folder, name = os.path.split(redact(header.file.href))
        pattern = re.sub(r"[NSEWnsew]?\d+", "#", name)
        alike[folder, pattern, header.crs, len(header.descriptions)].append(header)
    return [raster for headers in alike.values() for raster in _joined(tuple(headers))]


def _joined(headers: tuple[Header, ...]) -> Iterator[Raster]:
    dates = _dates([os.path.basename(redact(own.file.href)) for own in headers])
    if dates and len(headers[0].descriptions) == 1:
        yield Raster(headers, dates)
    elif not any(_overlap(*pair) for pair in itertools.combinations(headers[:50], 2)):
        yield Raster(headers, _dates(headers[0].descriptions))
    else:
        yield from (Raster((own,), _dates(own.descriptions)) for own in headers)


def _shared_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (by characters, not by folders)


def _dates(labels: Sequence[str]) -> int:
    dates = {date_in(label, FORMATS) for label in labels}
    return len(dates) if None not in dates and len(dates) >= LEAST_DATES else 0


def _overlap(first: Header, second: Header) -> bool:
    """By more than the rim that neighbouring tiles may share."""
    a, b = np.reshape(first.bounds, (2, 2)), np.reshape(second.bounds, (2, 2))
    shared = np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])
    return bool(np.all(shared > 0.2 * np.minimum(a[1] - a[0], b[1] - b[0])))
