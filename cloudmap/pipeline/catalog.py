"""STAC: the item that describes a run's maps, and the catalog that points to the latest run.

Neither holds a sample's location. The projection extension is used at version 1.1, whose
``proj:epsg`` both stackstac and odc-stac read.
"""

import datetime
import json
import os
import re
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.pipeline.maps import ZARR, Map
from cloudmap.projection import parse_crs, reproject
from cloudmap.store import conditional
from cloudmap.store.cog import Statistics
from cloudmap.store.folder import MEDIA_TYPES, Folder

CATALOG, ITEM, LATEST = "catalog.json", "maps/item.json", "latest"
STAC_VERSION = "1.1.0"
_EXTENSIONS = [
    "https://stac-extensions.github.io/projection/v1.1.0/schema.json",
    "https://stac-extensions.github.io/raster/v1.1.0/schema.json",
]
_ITEM_LINK = re.compile(rf"\./runs/(\w[\w.-]*)/{ITEM}")


def item(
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
        "assets": {own.name: _asset(own, statistics) for own, statistics in maps.items()}
        | {"zarr": zarr},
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
        "href": f"./{own.name}.tif",
        "type": MEDIA_TYPES[".tif"],
        "roles": ["data"],
        "title": f"{own.output.name}{f' at {depth.label}' if depth else ''}: {own.meaning}",
        "raster:bands": [band | ({"unit": own.unit} if own.unit else {})],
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


def latest_run(output: Folder) -> str | None:
    """The id of the latest finished run, or None before the first."""
    return _linked(output, output.read_many([CATALOG])[0])


def _linked(output: Folder, content: bytes | None) -> str | None:
    if content is None:
        return None
    try:
        (link,) = (link["href"] for link in json.loads(content)["links"] if link["rel"] == "item")
        return _ITEM_LINK.fullmatch(link)[1]  # type: ignore[index]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{output.path(CATALOG)} was not written by cloudmap, and is not replaced. "
            "Choose another output, or move the file."
        ) from None


def announce(output: Folder, run: str) -> None:
    """Point the catalog to a finished run, unless it already points to one that started later."""

    def change(content: bytes | None) -> bytes | None:
        if (_linked(output, content) or "") > run:
            return None
        if output.is_local:
            _link_latest(output, run)
        return json.dumps(_catalog(run), indent=1).encode()

    conditional.update(output, CATALOG, change)


def _catalog(run: str) -> dict[str, Any]:
    return {
        "type": "Catalog",
        "stac_version": STAC_VERSION,
        "id": "cloudmap",
        "description": "Maps of soil properties with their uncertainty. The item is the latest finished run.",
        "links": [
            {"rel": "root", "href": f"./{CATALOG}", "type": "application/json"},
            {"rel": "item", "href": f"./runs/{run}/{ITEM}", "type": "application/geo+json"},
        ],
    }


def _link_latest(output: Folder, run: str) -> None:
    draft = output.path(f".{uuid.uuid4().hex}.draft")
    try:
        os.symlink(f"runs/{run}", draft, target_is_directory=True)
    except (
        OSError
    ):  # FAT disks, and Windows by default, have no links; the catalog is the authority
        return
    os.replace(draft, output.path(LATEST))
