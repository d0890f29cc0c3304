"""Ingest: mask nodata, scale to float32, resample bilinearly where need be, and store."""

import numpy as np
import stackstac
from rasterio.enums import Resampling

from benchmarks.peers.files import TILE, read_json, to_zarr


def ingest(source):
    def stage(output):
        grid, items = (
            read_json(f"{source}/grid.json"),
            read_json(f"{source}/items.json")["features"],
        )
        stack = stackstac.stack(
            items,
            epsg=int(grid["crs"][5:]),
            resolution=grid["resolution"],
            bounds=grid["bounds"],
            snap_bounds=False,
            resampling=Resampling.bilinear,
            chunksize=TILE,
            dtype="float32",
            fill_value=np.float32("nan"),
            rescale=False,
        )
        to_zarr(
            stack.data[:, 0] * np.float32(items[0]["assets"]["ndvi"]["raster:bands"][0]["scale"]),
            output,
        )

    return stage
