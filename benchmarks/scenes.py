"""A synthetic image series on disk, with its STAC items."""

import datetime
import json
from pathlib import Path

import numpy as np
import rasterio
from rasterio.warp import transform_bounds
from scipy import ndimage

from cloudmap.grid import Grid

SCALE, NODATA = 0.0001, -3000


def write_scenes(folder: Path, grid: Grid, dates: int, cloudy: float) -> Path:
    """Seasonal NDVI in tiled, deflated int16 GeoTIFFs, with patches of cloud. Returns their items."""
    random, shape = np.random.default_rng(0), grid.window.shape

    def patches(size: int) -> np.ndarray:
        coarse = random.standard_normal([length // size + 1 for length in shape], np.float32)
        return ndimage.zoom(coarse, size, order=1)[: shape[0], : shape[1]]

    level, swing, peak = 5000 + 900 * patches(32), 1500 + 500 * patches(16), patches(64)
    place = {
        "proj:epsg": int(grid.crs[5:]),
        "proj:shape": shape,
        "proj:transform": grid.transform[:6],
    }
    items = []
    for step in range(dates):
        date = datetime.date(2020, 1, 1) + datetime.timedelta(16 * step)
        image = level + swing * np.cos(2 * np.pi * step * 16 / 365.25 - peak)
        image += 200 * random.standard_normal(shape, np.float32)
        if cloudy:
            clouds = patches(64)
            image[clouds < np.quantile(clouds[::8, ::8], cloudy)] = NODATA
        path = folder / f"ndvi_{date}.tif"
        _write(path, image.astype(np.int16), grid)
        band = {"scale": SCALE, "nodata": NODATA, "data_type": "int16"}
        asset = {
            "href": str(path),
            "type": "image/tiff; application=geotiff",
            "raster:bands": [band],
        }
        items.append(_item(date, grid, place, asset))
    (folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    return folder / "items.json"


def _write(path: Path, image: np.ndarray, grid: Grid) -> None:
    layout = {
        "tiled": True,
        "blockxsize": 512,
        "blockysize": 512,
        "compress": "deflate",
        "predictor": 2,
    }
    shape = grid.width, grid.height, 1
    with rasterio.open(
        path, "w", "GTiff", *shape, grid.crs, grid.transform, "int16", NODATA, **layout
    ) as file:
        file.write(image, 1)
        file.scales = [SCALE]


def _item(date: datetime.date, grid: Grid, place: dict, asset: dict) -> dict:
    west, south, east, north = box = transform_bounds(grid.crs, "EPSG:4326", *grid.bounds)
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    extensions = ("projection/v1.1.0", "raster/v1.1.0")
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": [
            f"https://stac-extensions.github.io/{e}/schema.json" for e in extensions
        ],
        "id": str(date),
        "bbox": box,
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "properties": {"datetime": f"{date}T10:00:00Z", **place},
        "assets": {"ndvi": asset},
        "links": [],
    }
