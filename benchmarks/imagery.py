"""What the series and ingest benchmarks share: scenes on disk, cloudmap's run, and the clock."""

import datetime
import json
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import dask.array
import numpy as np
import rasterio
import zarr
from pydantic import TypeAdapter
from rasterio.warp import transform_bounds
from scipy import ndimage

from cloudmap.covariates.covariate import Covariate, Workspace
from cloudmap.grid import Grid, Tiling
from cloudmap.job.covariates import AnyCovariate
from cloudmap.job.source import Planning
from cloudmap.store.folder import Folder

SCALE, NODATA = 0.0001, -3000
SECTIONS = TypeAdapter(AnyCovariate)


def write_scenes(folder: Path, grid: Grid, dates: int, cloudy: float) -> Path:
    """Seasonal NDVI in tiled, deflated int16 GeoTIFFs, with patches of cloud. Returns their items."""
    random, shape = np.random.default_rng(0), grid.window.shape
    folder.mkdir()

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


def plan_series(items: Path, tiling: Tiling, out: Path, **keys: object) -> Covariate:
    section = SECTIONS.validate_python({"kind": "series", "stac": {"url": items}, **keys})
    return section.plan("ndvi", Planning(Workspace(tiling, Folder(str(out))), lambda: None))


def to_zarr(array: dask.array.Array, out: Path) -> zarr.Array:
    """Store a peer's layers with cloudmap's own chunks and codec, which is faster than Zarr's default."""
    codec = zarr.codecs.BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")
    chunks = (1, *array.chunksize[1:])
    stored = zarr.create_array(
        out, shape=array.shape, chunks=chunks, dtype="f4", compressors=codec, fill_value=np.nan
    )
    dask.array.store(array, stored, lock=False)
    return stored


def race(entrants: Mapping[str, Callable[[Path], Callable[[], np.ndarray]]], out: Path) -> dict:
    """Each entrant's best time of three, or its only one if slow, and a sample of its result.

    An entrant writes under a folder, and returns a function that reads the sample back.
    """
    results = {}
    for name, entrant in entrants.items():
        times: list[float] = []
        while len(times) < 3 and sum(times) < 12:
            shutil.rmtree(out, ignore_errors=True)
            start = time.perf_counter()
            sample = entrant(out)
            times.append(time.perf_counter() - start)
        results[name] = min(times), sample()
    return results


def print_rows(case: str, results: dict) -> None:
    own, values = results.pop("cloudmap")
    for peer, (seconds, theirs) in results.items():
        gap = np.nanquantile(abs(values - theirs), 0.99)
        print(
            f"| {case} | {own:.2f} | {peer} | {seconds:.2f} | {seconds / own:.1f} | {gap:.0e} |",
            flush=True,
        )


def print_heading() -> None:
    print("| Case | cloudmap, s | Peer | Peer, s | Ratio | 99% of differences under |")
    print("|---|---|---|---|---|---|")
