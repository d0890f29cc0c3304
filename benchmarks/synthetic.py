"""Synthetic rasters of any size, for benchmarks."""

from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from scipy import fft

from cloudmap.demo.landscape import fractal
from cloudmap.grid import Grid
from cloudmap.store.tables import to_csv

CELL = 30.0


def pattern(shape: tuple[int, int], rng: np.random.Generator, falloff: float = 1.8) -> np.ndarray:
    """A standardised random field: one patch of uneven size, mirrored to fill the shape."""
    size = [min(side, int(rng.integers(500, 900))) for side in shape]
    patch = fractal((size[0], size[1]), falloff, rng, longest=250)
    return np.pad(
        patch, [(0, side - own) for side, own in zip(shape, size, strict=True)], "symmetric"
    )


def write_cog(
    path: Path, grid: Grid, values: np.ndarray, nodata: float | None = None, scale: float = 1
) -> None:
    place = {
        "crs": grid.crs,
        "transform": grid.transform,
        "height": grid.height,
        "width": grid.width,
    }
    coding = {
        "compress": "DEFLATE",
        "level": 1,
        "predictor": "YES",
        "overviews": "NONE",
        "num_threads": 2,
    }
    with rasterio.open(
        path, "w", "COG", count=1, dtype=values.dtype, nodata=nodata, **place, **coding
    ) as cog:
        cog.write(values, 1)
        cog.scales = (scale,)


def write_dem(path: Path, size: int, source: str | None = None) -> None:
    """A real DEM mirrored to the size, or else tilted fractal relief, with lakes at every scale."""
    if source:
        with rasterio.open(source) as file:
            real = file.read(1, masked=True)
        z = np.pad(real.filled(real.min()), [(0, size)] * 2, "reflect")[:size, :size]
    else:
        waves = fft.rfft2(np.random.default_rng(0).standard_normal((size, size), np.float32))
        squared = fft.fftfreq(size)[:, None] ** 2 + fft.rfftfreq(size) ** 2
        z = fft.irfft2(waves / (squared + 1e-5).astype(np.float32), (size, size))
        z = 500 + z * (100 / z.std()) + 0.3 * np.arange(size, dtype=np.float32)
    place = {"crs": "EPSG:32633", "transform": Affine(CELL, 0, 400_000, 0, -CELL, 5_500_000)}
    with rasterio.open(
        path, "w", "GTiff", size, size, 1, dtype="float32", tiled=True, **place
    ) as f:
        f.write(z.astype(np.float32), 1)


def write_survey(folder: Path, side: int, covariates: int, samples: int, prefix: str = "") -> str:
    """Covariates and samples of a soil that follows them. Returns their job, without an output.

    table.csv has the soil and the covariates at the samples, for peers that are spared the sampling.
    """
    rng, grid = np.random.default_rng(0), Grid("EPSG:3035", 4e6, 3e6, CELL, CELL, side, side)
    rows, cols = rng.integers(0, side, (2, samples))
    soil = 0.5 * pattern((side, side), rng)[rows, cols] + rng.normal(0, 0.7, samples)
    names, table = [f"c{number:02}" for number in range(covariates)], []
    for number, name in enumerate(names):
        values = pattern((side, side), rng)
        write_cog(folder / f"{name}.tif", grid, values)
        table.append(values[rows, cols])
        soil += np.sin(table[-1] + number) / (1 + number / 4)
    (folder / "samples.csv").write_bytes(
        to_csv(["x", "y", "value"], np.c_[grid.x(cols), grid.y(rows), soil].tolist())
    )
    (folder / "table.csv").write_bytes(
        to_csv(["value", *names], np.column_stack([soil, *table]).tolist())
    )
    return (
        f'grid.like = "{prefix}c00.tif"\nproperties.value.transform = "none"\n'
        f'samples = {{ path = "{prefix}samples.csv", x = "x", y = "y", crs = "{grid.crs}" }}\n'
        + "".join(f'covariates.{name}.source = "{prefix}{name}.tif"\n' for name in names)
    )
