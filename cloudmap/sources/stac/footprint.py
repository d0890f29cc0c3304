"""Where to search for a grid's items, and where on the grid an item may have pixels."""

from functools import lru_cache

import numpy as np
from pyproj import Transformer

from cloudmap.grid import Bounds
from cloudmap.projection import parse_crs, reproject_bounds
from cloudmap.sources.stac.item import Description, Item

DEGREES = "EPSG:4326"
_SEARCH_MARGIN = 0.02
"""Degrees. A cell at the edge is interpolated from pixels just beyond it."""
_SLACK = 0.05
"""The share of an item's size by which its pixels may reach beyond its outline."""


def search_box(bounds: Bounds, crs: str) -> Bounds:
    """A box in degrees around one in a CRS. Its west exceeds its east across the antimeridian."""
    transformer = Transformer.from_crs(parse_crs(crs), DEGREES, always_xy=True)
    box = transformer.transform_bounds(*bounds, densify_pts=100)
    if not np.isfinite(box).all():
        return -180.0, -90.0, 180.0, 90.0
    grown = np.add(box, np.array([-1, -1, 1, 1]) * _SEARCH_MARGIN)
    west, south, east, north = np.clip(grown, [-180, -90] * 2, [180, 90] * 2).tolist()
    return west, south, east, north


def footprint(item: Item, description: Description, crs: str) -> Bounds | None:
    """A box in the CRS that holds both the item's outline and its stated pixels; None if unsure.

    It errs on the large side: an item that a tile overlooked would leave a seam.
    """
    boxes = []
    if item.bbox:
        west, south, east, north = item.bbox
        boxes.append(_projected((west, south, east + 360 * (west > east), north), DEGREES, crs))
    if description.pixels and description.crs:
        transform, height, width = description.pixels
        corners = [[-2, width + 2] * 2, [-2, -2, height + 2, height + 2], [1] * 4]
        x, y = np.reshape(transform[:6], (2, 3)) @ corners
        boxes.append(_projected((x.min(), y.min(), x.max(), y.max()), description.crs, crs))
    known = [box for box in boxes if box]
    if not known or len(known) < len(boxes):
        return None
    left, bottom, right, top = zip(*known, strict=True)
    return min(left), min(bottom), max(right), max(top)


@lru_cache(maxsize=4096)
def _projected(bounds: Bounds, source: str, target: str) -> Bounds | None:
    """Cached, because a series repeats the same few boxes."""
    left, bottom, right, top = bounds
    x, y = _SLACK * (right - left), _SLACK * (top - bottom)
    grown = left - x, bottom - y, right + x, top + y
    return reproject_bounds(grown, source, target)
