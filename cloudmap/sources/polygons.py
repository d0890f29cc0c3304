"""Polygons from a vector file, in the grid's coordinate system, and their cells."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.features import rasterize

from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid, Window
from cloudmap.projection import parse_crs, reproject, reproject_bounds
from cloudmap.sources import files

_MARGIN = 0.1
"""The share of a grid's size by which polygons are kept beyond it."""


@dataclass(frozen=True)
class Features:
    """A layer's shapely geometries (None where a feature has none), and its attribute columns."""

    crs: str | None
    shapes: NDArray[np.object_]
    columns: dict[str, NDArray]


def read_features(href: str, layer: str | None = None) -> Features:
    """Read a GeoPackage, GeoJSON, shapefile or other vector file. A remote one must be one file."""
    import pyogrio

    files.find(href)
    content = files.fetch(href) if "://" in href else None

    def source() -> io.BytesIO | str:
        return href if content is None else io.BytesIO(content)

    try:
        layer = _choose(href, dict(pyogrio.list_layers(source())), layer)
        meta, ids, shapes, values = pyogrio.raw.read(
            source(), layer=layer, force_2d=True, return_fids=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(
            f"{href} cannot be read as a vector file ({error}). "
            "Save it as a GeoPackage or GeoJSON; zip a shapefile that is not on a local disk."
        ) from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{href} holds text that is not {error.encoding}, as it claims. For a shapefile, name "
            "the right encoding in its .cpg file, such as 1252."
        ) from None
    if shapes is None:
        shapes = np.full(len(ids), None)
    elif content is None and href.lower().endswith(".shp") and None in shapes:
        _require_whole(href)
    # GDAL and desktop GIS take a ring that is not closed.
    shapes = shapely.from_wkb(shapes, on_invalid="fix")
    return Features(meta["crs"], shapes, dict(zip(meta["fields"], values, strict=True)))


def _choose(href: str, geometries: dict[str, str | None], layer: str | None) -> str:
    """The layer that is named, or else the only one with geometry, or else the only one."""
    usual = [name for name, geometry in geometries.items() if geometry] or list(geometries)
    if layer is None and len(usual) == 1:
        return usual[0]
    if layer is None or layer not in geometries:
        raise InputError(
            f"{href} has the layers {list(geometries)}, and the job does not name one of them. "
            "Set layer, or for a table sheet."
        )
    return layer


def _require_whole(path: str) -> None:
    """GDAL takes the records past the end of a shapefile for features without a geometry."""
    with open(path, "rb") as file:
        stated = 2 * int.from_bytes(file.read(28)[24:], "big")
    if (size := os.path.getsize(path)) < stated:
        raise InputError(f"{path} is cut short, at {size:,} of {stated:,} bytes. Copy it again.")


def read_polygons(
    href: str, crs: str, layer: str | None = None, around: Bounds | None = None
) -> Features:
    """The polygons of a vector file in another CRS, with edges that bend as they should there.

    Only their parts ``around`` a box in that CRS are kept, which may leave some empty. A projection
    tears or folds the far side of the Earth, and would turn the world's ocean inside out.
    """
    found = read_features(href, layer)
    kept = shapely.get_dimensions(found.shapes) == 2
    kept &= ~shapely.is_empty(found.shapes)
    if not kept.any():
        raise InputError(f"{href} holds no polygon. Give a file of polygons, not points or lines.")
    if found.crs is None:
        raise InputError(f"{href} has no coordinate system. Assign one, as with `ogr2ogr -a_srs`.")
    shapes = found.shapes[kept]
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    shapes[mixed] = shapely.buffer(_valid(shapes[mixed]), 0)  # without their points and lines
    if around and (region := _region(around, crs, found.crs)):
        shapes = _cut(shapes, region)
    left, bottom, right, top = shapely.total_bounds(shapes)
    dense = shapely.segmentize(shapes, np.nanmax([right - left, top - bottom, 1e-9]) / 512)
    x, y = shapely.get_coordinates(dense).T
    x, y = reproject(x, y, found.crs, crs)
    if np.isnan(x).any():
        raise InputError(
            f"{href} reaches beyond the grid's coordinate system. Clip it, and check its CRS."
        )
    shapes = _valid(shapely.set_coordinates(dense, np.column_stack([x, y])))
    return Features(crs, shapes, {name: values[kept] for name, values in found.columns.items()})


def _region(bounds: Bounds, crs: str, target: str) -> shapely.Geometry | None:
    """A shape in another CRS that holds a box with room to spare, or None if there is none."""
    left, bottom, right, top = bounds
    room = _MARGIN * max(right - left, top - bottom)
    grown = left - room, bottom - room, right + room, top + room
    box = reproject_bounds(grown, crs, target)
    if box is None or not parse_crs(target).is_geographic:
        return box and shapely.box(*box)
    # PROJ knows of the poles and the antimeridian. Longitudes may also run from 0 to 360.
    transformer = Transformer.from_crs(parse_crs(crs), parse_crs(target), always_xy=True)
    west, south, east, north = transformer.transform_bounds(*grown)
    turns = np.array([-360, 0, 360])
    return shapely.union_all(
        shapely.box(west + turns, south, east + 360 * (west > east) + turns, north)
    )


def _cut(shapes: NDArray[np.object_], region: shapely.Geometry) -> NDArray[np.object_]:
    shapely.prepare(region)
    boxes = shapely.envelope(shapes)
    inside = shapely.covers(region, boxes)
    across = shapely.intersects(region, boxes) & ~inside
    parts = np.where(inside, shapes, np.array(shapely.Polygon()))
    parts[across] = shapely.intersection(_valid(shapes[across]), region)
    return parts


def _valid(shapes: NDArray[np.object_]) -> NDArray[np.object_]:
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def burn(
    shapes: Sequence[shapely.Geometry], values: Sequence[float], grid: Grid, window: Window
) -> NDArray[np.float32]:
    """Each cell's value from the first polygon that holds its centre; NaN where none does."""
    out = np.full(window.shape, np.nan, np.float32)
    # In the grid's own cell units a window is a whole shift, so tiles agree on every edge.
    origin, size = np.array([grid.left, grid.top]), np.array([grid.dx, -grid.dy])
    pairs = [
        (shapely.transform(shape, lambda xy: (xy - origin) / size), value)
        for shape, value in zip(shapes, values, strict=True)
        if not shape.is_empty
    ]
    if pairs:
        rasterize(pairs[::-1], out=out, transform=Affine.translation(window.col, window.row))
    return out
