"""The bound on ingest: the library calls that every tool makes, in a bare loop on two threads."""

from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import rasterio
from numcodecs import blosc
from rasterio.windows import Window

from benchmarks.peers.files import TILE, read_json


def ingest(source):
    """GDAL's read, a scale, Blosc and a write. Nodata is not masked, and nothing is checked or recorded."""
    blosc.use_threads = False
    hrefs = [
        item["assets"]["ndvi"]["href"] for item in read_json(f"{source}/items.json")["features"]
    ]

    def stage(output):
        fs, path = fsspec.url_to_fs(output)
        fs.makedirs(path, exist_ok=True)

        def store(number):
            with rasterio.open(hrefs[number]) as file:
                for row, col in TILE * np.argwhere(np.ones(-(-np.array(file.shape) // TILE))):
                    values = file.read(1, window=Window(col, row, TILE, TILE)) * np.float32(
                        file.scales[0]
                    )
                    fs.pipe_file(
                        f"{path}/{number}.{row}.{col}",
                        blosc.compress(values, b"lz4", 5, blosc.SHUFFLE),
                    )

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(store, range(len(hrefs))))

    return stage
