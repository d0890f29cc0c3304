"""A projected grid for a first map: a raster's own if that will do, and otherwise a new one."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pyproj import Transformer

from cloudmap.errors import InputError
from cloudmap.grid import Bounds
from cloudmap.job.grid import FINEST
from cloudmap.pipeline.draft.covariates import elevation
from cloudmap.pipeline.draft.lines import Key, from_folder
from cloudmap.pipeline.draft.position import GPS, code
from cloudmap.pipeline.draft.rasters import Raster
from cloudmap.projection import equal_area_grid, is_metric, parse_crs, reproject

MOST_CELLS = 4_000_000
"""Of a first map, so that it takes minutes on a laptop."""
_SIZES = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 9, 10)


def grid_keys(rasters: Sequence[Raster], lonlat: NDArray | None, folder: str) -> list[Key]:
    """``lonlat`` is (n, 2), the samples that fall on the rasters, where that is known."""
    dem = elevation(rasters)
    base = dem or min(rasters, key=lambda own: own.metres)
    which = "the elevation model" if dem else "the finest raster"
    crs, origin = _projection(base, rasters, lonlat)
    bounds, extent = _extent(rasters, lonlat, crs)
    header = base.first
    if (
        crs == header.crs
        and len(base.headers) == 1
        and header.transform.is_rectilinear
        and header.height * header.width <= MOST_CELLS
        and _area(bounds) > 0.5 * _area(base.bounds)
    ):
        why = f"{which}: {header.height:,} × {header.width:,} cells of {base.metres:.4g} m"
        return [Key("like", from_folder(header.file.href, folder), guess=why)]
    least = max(math.sqrt(_area(bounds) / MOST_CELLS), FINEST)
    size = _round_size(max(0.93 * base.metres, least))
    why = f"about that of {which}"
    if least > base.metres:
        why = f"coarse, for a quick first map; {which} has {base.metres:.3g} m"
    edges = (
        np.r_[np.floor(np.divide(bounds[:2], size)), np.ceil(np.divide(bounds[2:], size))] * size
    )
    return [
        Key("crs", code(crs), guess=origin),
        Key("resolution", size, guess=why),
        Key("bounds", edges.tolist(), guess=f'{extent}; or area = "polygons.gpkg"'),
    ]


def _projection(base: Raster, rasters: Sequence[Raster], lonlat: NDArray | None) -> tuple[str, str]:
    for own in (base, *rasters):
        operation = parse_crs(own.first.crs).coordinate_operation
        # Web Mercator's metres are not the ground's, and a sinusoidal grid shears the land.
        distorted = operation and any(
            word in operation.method_name for word in ("Pseudo Mercator", "Sinusoidal")
        )
        if is_metric(own.first.crs) and not distorted:
            return own.first.crs, f"that of {own.stem}"
    west, south, east, north = box = _extent(rasters, lonlat, GPS)[0]
    if east - west <= 6 and -80 < south < north < 84:
        zone = int(((west + east) / 2 + 180) % 360 // 6) + 1
        return f"EPSG:{(32600 if south + north >= 0 else 32700) + zone}", "the area's UTM zone"
    return equal_area_grid(box, GPS, MOST_CELLS).crs, "equal-area, centred on the map"


def _extent(rasters: Sequence[Raster], lonlat: NDArray | None, crs: str) -> tuple[Bounds, str]:
    """Where all the rasters overlap, or the samples' part of that if it is far smaller."""
    boxes = np.array([_box(own, crs) for own in rasters])
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    low, high = boxes[:, :2].max(axis=0, initial=-np.inf), boxes[:, 2:].min(axis=0, initial=np.inf)
    if np.any(low >= high):
        raise InputError(
            "The rasters have no area in common. Leave out those of another region, and check "
            "the coordinate system of each."
        )
    if lonlat is not None:
        xy = np.column_stack(reproject(lonlat[:, 0], lonlat[:, 1], GPS, crs))
        margin = 0.1 * np.ptp(xy, axis=0).max()
        near = np.maximum(xy.min(axis=0) - margin, low), np.minimum(xy.max(axis=0) + margin, high)
        if 0 < np.prod(near[1] - near[0]) < 0.25 * np.prod(high - low):
            return tuple(np.concatenate(near).tolist()), "around the samples"
    if np.isinf([low, high]).any():
        raise InputError(
            "The rasters span the globe, so the samples must place the map. Give --crs."
        )
    return tuple(np.r_[low, high].tolist()), "where all the rasters overlap"


def _box(raster: Raster, crs: str) -> Bounds:
    """A raster's bounds in another system. They are NaN if it spans more than a projection can hold."""

    def within(target: str) -> Bounds:
        change = Transformer.from_crs(
            parse_crs(raster.first.crs), parse_crs(target), always_xy=True
        )
        return change.transform_bounds(*raster.bounds)

    if crs == raster.first.crs:
        return raster.bounds
    west, south, east, north = within(GPS)
    east += 360 * (east < west)
    if crs == GPS:
        return west, south, east, north
    return within(crs) if east - west < 150 else (math.nan,) * 4


def _area(bounds: Bounds) -> float:
    return (bounds[2] - bounds[0]) * (bounds[3] - bounds[1])


def _round_size(least: float) -> float:
    """
    >>> _round_size(86), _round_size(215)
    (90.0, 250.0)
    """
    power = 10.0 ** math.floor(math.log10(least))
    return next(size * power for size in _SIZES if size * power >= least)
