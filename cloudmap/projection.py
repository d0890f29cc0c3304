"""Coordinate systems. Coordinates are always (x, y) or (longitude, latitude), whatever the CRS says."""

import math
import threading
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid

# pyproj searches its database anew in each thread, and most of a job's files share their extent.
_ONE_AT_A_TIME = threading.Lock()


@lru_cache(maxsize=256)
def parse_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise InputError(
            f'{text[:80]!r} is not a known coordinate system. Give a code such as "EPSG:4326", or WKT.'
        ) from None


def crs_label(text: str) -> str:
    """The authority's code where there is one, and otherwise the name.

    >>> crs_label(parse_crs("EPSG:3035").to_wkt())
    'EPSG:3035'
    """
    crs = parse_crs(text)
    authority = crs.to_authority(min_confidence=90)
    return ":".join(authority) if authority else text[:120] if crs.name == "unknown" else crs.name


@lru_cache(maxsize=256)
def _transformer(source: str, target: str) -> Transformer:
    try:
        return Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)
    except ProjError:
        raise InputError(
            f"There is no transformation from {crs_label(source)} to {crs_label(target)}. "
            "Give each input a coordinate system that is tied to the Earth."
        ) from None


def reproject(x: NDArray, y: NDArray, source: str, target: str) -> tuple[NDArray, NDArray]:
    """Points in another CRS; NaN for those that have no place in it."""
    if source == target:
        return x, y
    x, y = _transformer(source, target).transform(x, y)
    placed = np.isfinite(x) & np.isfinite(y)
    return np.where(placed, x, np.nan), np.where(placed, y, np.nan)


def reproject_bounds(bounds: Bounds, source: str, target: str) -> Bounds | None:
    """A box that holds the given one in another CRS, or None where no such box can be trusted.

    The box is sampled throughout, not only along its edge, which need not stay outermost. A round
    trip exposes places where a projection folds over, such as the far side of the Earth in UTM.
    """
    if source == target:
        return bounds
    with _ONE_AT_A_TIME:
        return _bounds_in(tuple(bounds), source, target)


@lru_cache(maxsize=256)
def _bounds_in(bounds: Bounds, source: str, target: str) -> Bounds | None:
    x, y = np.meshgrid(np.linspace(*bounds[::2], 33), np.linspace(*bounds[1::2], 33))
    new_x, new_y = reproject(x, y, source, target)
    back_x, back_y = reproject(new_x, new_y, target, source)
    if not np.all(np.hypot(back_x - x, back_y - y) < 0.01 * (bounds[2] - bounds[0])):
        return None
    # Between the samples the box can bulge by about an eighth of their second difference.
    bulge_x, bulge_y = (
        max(np.abs(np.diff(values, 2, axis)).max() for axis in (0, 1)) for values in (new_x, new_y)
    )
    return (
        float(new_x.min() - bulge_x),
        float(new_y.min() - bulge_y),
        float(new_x.max() + bulge_x),
        float(new_y.max() + bulge_y),
    )


def intersects(first: Bounds, second: Bounds) -> bool:
    return all(first[i] <= second[i + 2] and second[i] <= first[i + 2] for i in (0, 1))


def is_metric(text: str) -> bool:
    crs = parse_crs(text)
    return crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1


def equal_area_grid(bounds: Bounds, crs: str, cells: int) -> Grid:
    """A Lambert azimuthal grid centred on a box, with about as many cells, of a round size."""
    x, y = np.meshgrid(np.linspace(*bounds[::2], 33), np.linspace(*bounds[1::2], 33))
    lon, lat = reproject(x[16, 16:17], y[16, 16:17], crs, "EPSG:4326")
    laea = f"+proj=laea +lat_0={lat[0]:.2f} +lon_0={lon[0]:.2f} +datum=WGS84 +units=m"
    x, y = reproject(x, y, crs, laea)
    size = float(
        f"{math.sqrt((np.nanmax(x) - np.nanmin(x)) * (np.nanmax(y) - np.nanmin(y)) / cells):.2g}"
    )
    left, bottom = (math.floor(np.nanmin(values) / size) for values in (x, y))
    right, top = (math.ceil(np.nanmax(values) / size) for values in (x, y))
    return Grid(laea, left * size, top * size, size, size, top - bottom, right - left)
