"""Harmonics, sampling and publishing with xarray and rioxarray."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array
import fsspec
import numpy as np
import rasterio.shutil
import xarray
from threadpoolctl import threadpool_limits
from xarray.core.nputils import least_squares

from benchmarks.peers.files import TILE, by_tile, rasters, read_table, stacked, to_zarr

ORDER = 2
COG = {
    "driver": "COG",
    "compress": "DEFLATE",
    "level": 1,
    "predictor": "YES",
    "overview_resampling": "AVERAGE",
}


def harmonics(source):
    """The solver behind ``polyfit``, which takes no design of its own. With gaps it is far slower."""
    threadpool_limits(1)

    def stage(output):
        stack = stacked(source)
        years = np.arange(len(stack)) * 16 / 365.25
        waves = [f(2 * np.pi * k * years) for k in range(1, ORDER + 1) for f in (np.cos, np.sin)]
        design = np.column_stack([np.ones_like(years), years - years.mean(), *waves])

        def fit(cells):
            beta, residuals = least_squares(design, cells.T, skipna=False)
            return np.vstack([beta, np.hypot(beta[2::2], beta[3::2]), residuals.reshape(1, -1)])

        by_tile(stack, fit, 3 + 3 * ORDER, output)

    return stage


def sample(source):
    """The values at the sites, and how many cells each covariate lacks, from a Zarr like our cache."""
    to_zarr(stacked(source), cache := f"{source}.zarr")
    to_cell = ~rasters(source)[0].rio.transform()

    def stage(output):
        sites, stack = read_table(f"{source}/samples.csv"), dask.array.from_zarr(cache)
        cols, rows = (at.astype(int) for at in to_cell * (sites[:, 0], sites[:, 1]))
        dask.compute(stack.vindex[:, rows, cols], dask.array.isnan(stack).sum(axis=(1, 2)))

    return stage


def _maps(source):
    """In memory, six layers like a run's: five of a covariate's roughness, and a flag."""
    *maps, flag = (image[0].compute() for image in rasters(source)[:6])
    return [*maps, (flag > -2).astype("f4")]


def _store_cogs(maps, output, write):
    fs, path = fsspec.url_to_fs(output)
    fs.makedirs(path, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:

        def store(number):
            file = Path(scratch if "://" in output else path, f"{number}.tif")
            write(maps[number], file)
            if "://" in output:
                fs.put_file(str(file), f"{path}/{file.name}")

        list(pool.map(store, range(len(maps))))


def publish(source):
    """COGs and a Zarr group, but no statistics, catalog or report."""
    maps = _maps(source)

    def stage(output):
        _store_cogs(maps, output, lambda own, file: own.rio.to_raster(file, **COG))
        group = xarray.Dataset({str(i): (("y", "x"), own.data) for i, own in enumerate(maps)})
        group.chunk(TILE).to_zarr(f"{output}/maps.zarr", zarr_format=2)

    return stage


def gdal_cogs(source):
    """The bound on publishing: GDAL's copy of rasters that are already in its memory."""
    held = []
    for own in _maps(source):
        place = {"crs": own.rio.crs, "transform": own.rio.transform(), "nodata": np.nan}
        held.append(
            rasterio.open("", "w+", "MEM", own.shape[1], own.shape[0], 1, dtype="float32", **place)
        )
        held[-1].write(own.data, 1)
    return lambda output: _store_cogs(
        held, output, lambda own, file: rasterio.shutil.copy(own, file, **COG)
    )
