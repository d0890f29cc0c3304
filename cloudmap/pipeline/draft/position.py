"""The samples' coordinates, and the systems in which they would fall on the rasters.

Several systems often fit, and lie up to hundreds of metres apart. So they are listed, never chosen.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import ProjError

from cloudmap.pipeline.draft.columns import Columns
from cloudmap.pipeline.draft.rasters import Raster
from cloudmap.projection import crs_label, parse_crs, reproject

GPS = "EPSG:4326"
MOST_SYSTEMS = 6
_MOST_TRIED = 150


@dataclass(frozen=True)
class System:
    """A coordinate system in which ``inside`` of the table's ``rows`` fall on every raster."""

    crs: str
    inside: int
    rows: int

    def __str__(self) -> str:
        name = parse_crs(self.crs).name + " (GPS)" * (self.crs == GPS)
        return f"{self.crs}, {name}: {self.inside:,} of {self.rows:,} rows fall on the rasters"


@dataclass(frozen=True, eq=False)
class Points:
    """``names`` are the columns of x and y, and none for a vector file. ``xy`` is (row, 2)."""

    names: tuple[str, ...]
    xy: NDArray[np.float64]
    systems: Sequence[System] = ()
    why: str = "by its name"

    def inside(self, crs: str, rasters: Sequence[Raster]) -> NDArray[np.bool_]:
        found = np.ones(len(self.xy), bool)
        for target, bounds in {(own.first.crs, own.bounds) for own in rasters}:
            x, y = reproject(self.xy[:, 0], self.xy[:, 1], crs, target)
            found &= (bounds[0] <= x) & (x <= bounds[2]) & (bounds[1] <= y) & (y <= bounds[3])
        return found


def code(crs: str) -> str:
    """A system as a job file would give it: its code, or else all of its definition."""
    return crs_label(crs) if parse_crs(crs).to_authority(min_confidence=90) else crs


def find_points(columns: Columns, rasters: Sequence[Raster], crs: str | None) -> Points | None:
    """The first reading of the table that puts it on the rasters, or else the likeliest by name."""
    table = columns.table
    named = [_points(columns, pair) for pair in columns.coordinate_pairs()]
    if table.points is not None:
        readings = named = [Points((), table.points)]
    else:
        why = "swapped, since only so do the samples fall on the rasters"
        readings = [*named, *(_points(columns, own.names[::-1], why) for own in named)]
        readings = readings or list(_by_values(columns))
    for systems in ([crs],) if crs else _tiers(rasters, readings[:8]):
        for own in readings:
            if fitting := _fitting(own, systems, rasters):
                return Points(own.names, own.xy, fitting, own.why)
    return named[0] if named else None


def _points(columns: Columns, names: Sequence[str], why: str = Points.why) -> Points:
    xy = np.column_stack([np.asarray(columns.numbers(name)) for name in names])
    return Points(tuple(names), xy, why=why)


def _by_values(columns: Columns) -> Iterator[Points]:
    """Neighbouring columns of numbers, where no names tell."""
    numeric = [name for name in columns.names[:30] if columns.numbers(name) is not None]
    for pair in itertools.pairwise(numeric):
        for names in (pair, pair[::-1]):
            yield _points(columns, names, "its values fall on the rasters")


def _fitting(points: Points, systems: Sequence[str], rasters: Sequence[Raster]) -> list[System]:
    rows = int(np.isfinite(points.xy).all(axis=1).sum())
    found = (System(crs, int(points.inside(crs, rasters).sum()), rows) for crs in systems)
    fitting = sorted((own for own in found if own.inside), key=lambda own: -own.inside)
    return [own for own in fitting if 2 * own.inside >= fitting[0].inside][:MOST_SYSTEMS]


def _tiers(rasters: Sequence[Raster], readings: Sequence[Points]) -> Iterator[list[str]]:
    """The systems to try: degrees and the rasters' own, and only then others of the region."""
    own = list(dict.fromkeys(raster.first.crs for raster in rasters))
    datums = [datum.to_wkt() for crs in own if (datum := parse_crs(crs).geodetic_crs)]
    yield list(dict.fromkeys([GPS, *map(code, own), *map(code, datums)]))
    finest = min(rasters, key=lambda raster: raster.metres)
    left, bottom, right, top = finest.bounds
    lon, lat = reproject(np.array([left, right]), np.array([bottom, top]), finest.first.crs, GPS)
    if readings and np.isfinite([lon, lat]).all():
        middles = np.array([np.nanmedian(points.xy, axis=0) for points in readings])
        yield list(_regional(AreaOfInterest(lon.min(), lat.min(), lon.max(), lat.max()), middles))


def _regional(area: AreaOfInterest, middles: NDArray) -> Iterator[str]:
    """The projections in use there, the most local first, that put one of the points near the area.

    Undoing a projection is quick. Only those that pass get a full change of datum, which is not.
    """
    known = query_crs_info("EPSG", PJType.PROJECTED_CRS, area)
    reach = {
        own.code: np.ptp(np.reshape(own.area_of_use.bounds, (2, 2)), axis=0).prod()
        for own in known
        if own.area_of_use
    }
    for number in sorted(reach, key=reach.__getitem__)[:_MOST_TRIED]:
        try:
            lon, lat = Proj(f"EPSG:{number}")(middles[:, 0], middles[:, 1], inverse=True)
        except ProjError:
            continue
        across = (area.west_lon_degree - 0.1 < lon) & (lon < area.east_lon_degree + 0.1)
        if np.any(
            across & (area.south_lat_degree - 0.1 < lat) & (lat < area.north_lat_degree + 0.1)
        ):
            yield f"EPSG:{number}"
