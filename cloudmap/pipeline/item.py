"""The STAC item that describes a run's maps. It holds no sample's location.

The projection extension is used at version 1.1, whose ``proj:epsg`` both stackstac and odc-stac read.
"""

import datetime
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from cloudmap.grid import Grid
from cloudmap.pipeline.maps import ZARR, Map
from cloudmap.projection import parse_crs, reproject
from cloudmap.store.catalog import CATALOG, STAC_VERSION
from cloudmap.store.cog import Statistics
from cloudmap.store.folder import media_type

_EXTENSIONS = [
    "https://stac-extensions.github.io/projection/v1.1.0/schema.json",
    "https://stac-extensions.github.io/raster/v1.1.0/schema.json",
]
_VIEWS = {
    "report": {"href": "./report.html", "type": "text/html", "roles": ["metadata"]},
    "thumbnail": {"href": "./thumbnail.png", "type": "image/png", "roles": ["thumbnail"]},
}


def stac_item(
    run: str, made: datetime.datetime, grid: Grid, maps: Mapping[Map, Statistics]
) -> dict[str, Any]:
    crs = parse_crs(grid.crs)
    projection = {
        "proj:epsg": crs.to_epsg(min_confidence=90),
        "proj:wkt2": crs.to_wkt(),
        "proj:shape": list(grid.window.shape),
        "proj:transform": list(grid.transform[:6]),
        "proj:bbox": list(grid.bounds),
    }
    zarr = {
        "href": f"./{ZARR}",
        "type": "application/vnd.zarr; version=2",
        "roles": ["data"],
        "title": "Every map",
    }
    return {
        "type": "Feature",
        "stac_version": STAC_VERSION,
        "stac_extensions": _EXTENSIONS,
        "id": run,
        **_footprint(grid),
        "properties": {
            "datetime": made.isoformat().replace("+00:00", "Z"),
            "gsd": grid.dx,
            **projection,
        },
        "links": [
            {"rel": rel, "href": f"../../../{CATALOG}", "type": "application/json"}
            for rel in ("root", "parent")
        ],
        "assets": {own.band.name: _asset(own, statistics) for own, statistics in maps.items()}
        | {"zarr": zarr, **_VIEWS},
    }


def _asset(own: Map, statistics: Statistics) -> dict[str, Any]:
    depth = own.output.depth
    band = {
        "data_type": "float32",
        "nodata": "nan",
        "spatial_resolution": own.cube.grid.dx,
        "statistics": statistics.summary(),
    }
    return {
        "href": f"./{own.file}",
        "type": media_type(own.file),
        "roles": ["data"],
        "title": f"{own.output.name}{f' at {depth.label}' if depth else ''}: {own.meaning}",
        "raster:bands": [band | ({"unit": own.band.unit} if own.band.unit else {})],
        "cloudmap:property": own.output.name,
        "cloudmap:depth": list(depth) if depth else None,
        "cloudmap:statistic": own.statistic,
    }


def _footprint(grid: Grid) -> dict[str, Any]:
    """The outline in longitude and latitude, anticlockwise, and cut in two at the antimeridian."""
    import shapely
    import shapely.affinity

    box = shapely.box(*grid.bounds)
    x, y = shapely.get_coordinates(box.segmentize(box.length / 64)).T
    lon, lat = reproject(x, y, grid.crs, "EPSG:4326")
    if (
        np.isnan(lon).any() or np.ptp(lon := np.unwrap(lon, period=360)) >= 359
    ):  # off the Earth, or round a pole
        lon, lat = np.array([-180, 180, 180, -180]), np.array([-90, -90, 90, 90])
    lon = lon + 360 * (lon.min() < -180)
    outline, world = shapely.Polygon(np.column_stack([lon, lat])), shapely.box(-180, -90, 180, 90)
    if lon.max() > 180:
        outline = shapely.union(outline & world, shapely.affinity.translate(outline, -360) & world)
    east = lon.max() - 360 * (lon.max() > 180)
    return {
        "geometry": json.loads(shapely.to_geojson(shapely.orient_polygons(outline))),
        "bbox": [float(edge) for edge in (lon.min(), lat.min(), east, lat.max())],
    }
