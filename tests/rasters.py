"""Write small real rasters, and read them through the one reader."""

import numpy as np
import rasterio
from affine import Affine

from cloudmap.grid import Tiling
from cloudmap.sources.asset import Coding
from cloudmap.sources.header import read_headers
from cloudmap.sources.reader import Reader

UTM = "EPSG:32633"
ORIGIN = Affine(30, 0, 500_000, 0, -30, 5_300_000)


def write(path, values, transform=ORIGIN, crs=UTM, scale=1.0, offset=0.0, **profile):
    bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    count, height, width = bands.shape
    shape = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", "GTiff", crs=crs, transform=transform, **shape, **profile) as out:
        out.write(bands)
        out.scales, out.offsets = [scale] * count, [offset] * count
    return str(path)


def read(sources, grid, tile=None, classes=False, band=None, **coding):
    headers = read_headers([str(s) for s in (sources if isinstance(sources, list) else [sources])])
    assets = [header.asset(grid, band, Coding(**coding)) for header in headers]
    out = np.empty(grid.window.shape, np.float32)
    for window in Tiling(grid, tile or max(grid.window.shape)).tiles():
        with Reader(grid) as reader:
            out[window.slices] = reader.read(assets, window, classes)
    return out
