"""Ingest by odc-stac, which keeps the stored integers until they are on the grid."""

import numpy as np
import odc.stac
import pystac
from odc.geo.geobox import GeoBox

from benchmarks.peers.files import TILE, read_json, to_zarr


def ingest(source):
    def stage(output):
        grid, items = read_json(f"{source}/grid.json"), read_json(f"{source}/items.json")
        (band,) = items["features"][0]["assets"]["ndvi"]["raster:bands"]
        stack = odc.stac.load(
            pystac.ItemCollection.from_dict(items),
            geobox=GeoBox.from_bbox(
                grid["bounds"], grid["crs"], resolution=grid["resolution"], tight=True
            ),
            resampling="bilinear",
            chunks={"x": TILE, "y": TILE},
        )

        def scaled(stored):
            return np.where(
                stored == band["nodata"], np.float32("nan"), stored * np.float32(band["scale"])
            )

        to_zarr(stack["ndvi"].data.map_blocks(scaled, dtype="f4"), output)

    return stage
