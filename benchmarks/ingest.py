"""Ingest against stackstac and odc-stac (``pip install odc-stac``), from STAC items to Zarr.

    python -m benchmarks.ingest [--size 3072] [--dates 12] [--tile 1024]

Every tool masks nodata, scales to float32, resamples bilinearly where it must, and writes the same
chunks with the same codec, on Dask's threads. The last line times GDAL's decompression alone.
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import odc.stac
import pystac
import rasterio
import stackstac
from odc.geo.geobox import GeoBox
from rasterio.enums import Resampling

from benchmarks.imagery import (
    NODATA,
    SCALE,
    plan_series,
    print_heading,
    print_rows,
    race,
    to_zarr,
    write_scenes,
)
from cloudmap.covariates.engine import Threads
from cloudmap.grid import Grid, Tiling
from cloudmap.projection import reproject


def with_cloudmap(items, tiling, out):
    series = plan_series(items, tiling, out, harmonics=0)
    series.ingest(Threads())
    return lambda: series.stack.read(tiling.grid.window, series.stack.names[:1])[0]


def with_stackstac(items, tiling, out):
    grid = tiling.grid
    stack = stackstac.stack(
        json.loads(items.read_text())["features"],
        epsg=int(grid.crs[5:]),
        resolution=grid.dx,
        bounds=grid.bounds,
        snap_bounds=False,
        resampling=Resampling.bilinear,
        chunksize=tiling.size,
        dtype="float32",
        fill_value=np.float32("nan"),
        rescale=False,
    )
    stored = to_zarr(stack.data[:, 0] * np.float32(SCALE), out)
    return lambda: stored[0]


def with_odc(items, tiling, out):
    grid = tiling.grid
    stack = odc.stac.load(
        pystac.ItemCollection.from_file(str(items)),
        geobox=GeoBox(grid.window.shape, grid.transform, grid.crs),
        resampling="bilinear",
        chunks={"x": tiling.size, "y": tiling.size},
    )
    stored = to_zarr(stack["ndvi"].data.map_blocks(scaled, dtype="f4"), out)
    return lambda: stored[0]


def scaled(stored):
    return np.where(stored == NODATA, np.float32("nan"), stored * np.float32(SCALE))


def decompress(items, out):
    def read(path):
        with rasterio.open(path) as file:
            for _, window in file.block_windows(1):
                file.read(1, window=window)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(read, items.parent.glob("*.tif")))
    return lambda: None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("size", 3072), ("dates", 12), ("tile", 1024)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    source = Grid("EPSG:32632", 600_000, 5_600_000, 10, 10, options.size, options.size)
    left, top = map(
        round, reproject(source.left, source.top, source.crs, "EPSG:3035") + np.zeros(2)
    )
    grids = {
        "aligned": source,
        "reprojected": Grid("EPSG:3035", left, top, 10, 10, *source.window.shape),
    }
    tools = {"cloudmap": with_cloudmap, "stackstac": with_stackstac, "odc-stac": with_odc}
    with tempfile.TemporaryDirectory() as folder:
        items, out = (
            write_scenes(Path(folder, "in"), source, options.dates, 0.2),
            Path(folder, "out"),
        )
        print_heading()
        for case, grid in grids.items():
            tiling = Tiling(grid, options.tile)
            print_rows(
                case,
                race({name: partial(tool, items, tiling) for name, tool in tools.items()}, out),
            )
        print(f"\nDecompression alone: {race({'': partial(decompress, items)}, out)[''][0]:.2f} s")


if __name__ == "__main__":
    main()
