"""Harmonics against xarray's least squares, and components against IncrementalPCA, file to file.

    python -m benchmarks.series [--size 1024] [--dates 46] [--tile 512] [--only TEXT]

Every tool reads the same GeoTIFFs and writes Zarr, on both cores. cloudmap's time includes storing
every date on the grid first. The peers read through rioxarray. IncrementalPCA takes no gaps, so it
gets a series without any, which it may hold in memory between its two passes.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import dask.array
import numpy as np
import rioxarray
from sklearn.decomposition import IncrementalPCA
from threadpoolctl import threadpool_limits
from xarray.core.nputils import least_squares

from benchmarks.imagery import (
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

ORDER, COMPONENTS = 2, 3


def with_cloudmap(items, tiling, keys, out):
    series = plan_series(items, tiling, out, **keys)
    with threadpool_limits(1):
        series.ingest(Threads())
        series.derive(Threads())
    return lambda: series.read(tiling.grid.window, [series.layers[0].name])[0]


def opened(items, tiling):
    """(date, y, x), in tiles that hold every date."""
    paths = sorted(items.parent.glob("*.tif"))
    images = [
        rioxarray.open_rasterio(p, masked=True, chunks=tiling.size, lock=False) for p in paths
    ]
    return (dask.array.concatenate([image.data for image in images]) * np.float32(SCALE)).rechunk(
        {0: -1}
    )


def with_xarray(items, tiling, gaps, out):
    """The solver behind ``polyfit``, which takes no design of its own, called on each tile."""
    stack = opened(items, tiling)
    years = np.arange(len(stack)) * 16 / 365.25
    waves = [f(2 * np.pi * k * years) for k in range(1, ORDER + 1) for f in (np.cos, np.sin)]
    design = np.column_stack([np.ones_like(years), years - years.mean(), *waves])

    def fit(block):
        beta, residuals = least_squares(design, block.reshape(len(block), -1), skipna=gaps)
        layers = np.vstack([beta, np.hypot(beta[2::2], beta[3::2]), residuals.reshape(1, -1)])
        return layers.astype(np.float32).reshape(-1, *block.shape[1:])

    with threadpool_limits(1):
        stored = to_zarr(
            stack.map_blocks(fit, chunks=((3 + 3 * ORDER,), *stack.chunks[1:]), dtype="f4"), out
        )
    return lambda: stored[0]


def with_incremental_pca(items, tiling, out):
    stack, pca = opened(items, tiling).persist(), IncrementalPCA(COMPONENTS)
    for block in stack.blocks.ravel():
        # The fastest batch of those from the default, five times the dates, to a whole tile.
        cells = block.compute().reshape(len(stack), -1).T
        for start in range(0, len(cells), 65_536):
            pca.partial_fit(cells[start : start + 65_536])

    def score(block):
        scores = pca.transform(block.reshape(len(block), -1).T).T
        return scores.astype(np.float32).reshape(-1, *block.shape[1:])

    stored = to_zarr(
        stack.map_blocks(score, chunks=((COMPONENTS,), *stack.chunks[1:]), dtype="f4"), out
    )
    return lambda: stored[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("size", 1024), ("dates", 46), ("tile", 512)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", default="", help="run only the cases whose name holds this")
    options = parser.parse_args()
    grid = Grid("EPSG:32632", 600_000, 5_600_000, 10, 10, options.size, options.size)
    tiling, fit = Tiling(grid, options.tile), {"harmonics": ORDER}
    with tempfile.TemporaryDirectory() as folder:
        clear, cloudy = (
            write_scenes(Path(folder, str(c)), grid, options.dates, c) for c in (0, 0.2)
        )
        cases = {
            "harmonics, 20% gaps": (
                cloudy,
                fit,
                "xarray",
                partial(with_xarray, cloudy, tiling, True),
            ),
            "harmonics, no gaps": (
                clear,
                fit,
                "xarray",
                partial(with_xarray, clear, tiling, False),
            ),
            "components": (
                clear,
                {"components": COMPONENTS},
                "IncrementalPCA",
                partial(with_incremental_pca, clear, tiling),
            ),
        }
        print_heading()
        for case, (items, keys, peer, entrant) in cases.items():
            if options.only not in case:
                continue
            entrants = {"cloudmap": partial(with_cloudmap, items, tiling, keys), peer: entrant}
            print_rows(case, race(entrants, Path(folder, "out")))


if __name__ == "__main__":
    main()
