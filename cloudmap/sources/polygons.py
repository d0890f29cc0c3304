"""Polygons from a vector file, in the grid's coordinate system, and their cells."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from cloudmap.errors import InputError
from cloudmap.grid import Grid, Window
from cloudmap.projection import reproject
from cloudmap.sources import files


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
        layers = [name for name, geometry in pyogrio.list_layers(source()) if geometry]
        if layer not in layers and (layer is not None or len(layers) != 1):
            raise InputError(
                f"{href} has the layers {layers}, and the job does not name one of them. Set layer."
            )
        meta, _, shapes, values = pyogrio.raw.read(
            source(), layer=layer or layers[0], force_2d=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(
            f"{href} cannot be read as a vector file ({error}). "
            "Save it as a GeoPackage or GeoJSON; zip a shapefile that is not on a local disk."
        ) from None
    return Features(
        meta["crs"], shapely.from_wkb(shapes), dict(zip(meta["fields"], values, strict=True))
    )


def read_polygons(href: str, crs: str, layer: str | None = None) -> Features:
    """The polygons of a vector file in another CRS, with edges that bend as they should there."""
    found = read_features(href, layer)
    if found.crs is None:
        raise InputError(f"{href} has no coordinate system. Assign one, as with `ogr2ogr -a_srs`.")
    kept = shapely.get_dimensions(found.shapes) == 2
    kept &= ~shapely.is_empty(found.shapes)
    if not kept.any():
        raise InputError(f"{href} holds no polygon. Give a file of polygons, not points or lines.")
    left, bottom, right, top = shapely.total_bounds(found.shapes[kept])
    dense = shapely.segmentize(found.shapes[kept], max(right - left, top - bottom, 1e-9) / 512)
    x, y = shapely.get_coordinates(dense).T
    x, y = reproject(x, y, found.crs, crs)
    if np.isnan(x).any():
        raise InputError(
            f"{href} reaches beyond the grid's coordinate system. Clip it, and check its CRS."
        )
    shapes = shapely.make_valid(
        shapely.set_coordinates(dense, np.column_stack([x, y])),
        method="structure",
        keep_collapsed=False,
    )
    return Features(crs, shapes, {name: values[kept] for name, values in found.columns.items()})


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
