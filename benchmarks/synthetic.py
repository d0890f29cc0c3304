"""Synthetic rasters of any size, for benchmarks."""

from pathlib import Path

import numpy as np
import rasterio

from cloudmap.demo.landscape import fractal
from cloudmap.grid import Grid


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
