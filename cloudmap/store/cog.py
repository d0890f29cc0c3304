"""Write a Cloud Optimized GeoTIFF window by window, with statistics of every cell."""

import contextlib
import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError  # a failed copy raises GDAL's own class
from rasterio.errors import RasterioError

from cloudmap.errors import StoreError
from cloudmap.grid import Grid, Window
from cloudmap.store.folder import Folder

BLOCK = 512
CACHE_BYTES = 128 << 20
"""GDAL's block cache, which a process's reads and writes share."""
SOFTWARE = "cloudmap"


@dataclass(frozen=True)
class Band:
    """Overviews are averages, but the nearest cell for ``classes``: GDAL 3.10's mode turns NaN to 0."""

    name: str
    unit: str = ""
    classes: bool = False


@dataclass
class Statistics:
    """Of the valid cells so far. ``squares`` is the sum of squared deviations from the mean."""

    cells: int = 0
    valid: int = 0
    minimum: float = math.inf
    maximum: float = -math.inf
    mean: float = 0.0
    squares: float = 0.0

    def add(self, block: NDArray) -> None:
        values = block[~np.isnan(block)]
        if n := values.size:
            mean = values.mean(dtype=float)
            deviations = np.subtract(values, mean, dtype=float)
            extremes = float(values.min()), float(values.max())
            self.merge(Statistics(0, n, *extremes, float(mean), float(deviations @ deviations)))

    def merge(self, other: "Statistics") -> None:
        if other.valid:
            step, share = other.mean - self.mean, other.valid / (self.valid + other.valid)
            self.squares += other.squares + step**2 * self.valid * share
            self.mean += step * share
            self.valid += other.valid
            self.minimum = min(self.minimum, other.minimum)
            self.maximum = max(self.maximum, other.maximum)

    def tags(self) -> dict[str, str]:
        return {f"STATISTICS_{name.upper()}": repr(value) for name, value in self.summary().items()}

    def summary(self) -> dict[str, float]:
        """Under the names that STAC uses, and GDAL too, in capitals."""
        if not self.valid:
            return {"valid_percent": 0.0}
        return {
            "minimum": self.minimum,
            "maximum": self.maximum,
            "mean": self.mean,
            "stddev": math.sqrt(self.squares / self.valid),
            "valid_percent": 100 * self.valid / self.cells,
        }


def write_cog(
    folder: Folder, name: str, grid: Grid, band: Band, blocks: Iterable[tuple[Window, NDArray]]
) -> Statistics:
    """Store float32 blocks as one COG, with NaN as nodata and in the cells that no block covers.

    GDAL makes a COG only by copying a finished raster, so the blocks go to scratch disk first.
    """
    with _scratch(name) as scratch:
        raw, cog = Path(scratch, "raw.tif"), Path(scratch, "cog.tif")
        statistics = _write_raw(raw, grid, band, blocks)
        rasterio.shutil.copy(
            raw,
            cog,
            driver="COG",
            compress="DEFLATE",
            level=1,  # the mantissas of a map are noise, which higher levels spend time on in vain
            predictor="NO" if band.classes else "YES",
            blocksize=BLOCK,
            overview_resampling="NEAREST" if band.classes else "AVERAGE",
            overview_count=max(
                math.ceil(math.log2(max(grid.window.shape) / BLOCK)),
                int(min(grid.window.shape) > 1),
            ),
            bigtiff="IF_SAFER",
        )
        folder.upload(name, cog, spent=True)
    return statistics


@contextlib.contextmanager
def _scratch(name: str) -> Iterator[str]:
    try:
        with (
            tempfile.TemporaryDirectory(prefix="cloudmap-") as scratch,
            # GDAL would compress its scratch copy of the overviews too, for a quarter of the time.
            rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, COG_TMP_COMPRESSION="NONE"),
        ):
            yield scratch
    except (RasterioError, CPLE_BaseError) as error:
        raise StoreError(
            f"{name} cannot be made on the worker's scratch disk, {tempfile.gettempdir()}, which may be "
            f"full ({error}). Free space, point TMPDIR elsewhere, or lower maps.largest_cog."
        ) from None


def is_ours(folder: Folder, name: str) -> bool:
    """Whether ``write_cog`` wrote a file. A COG has its tags at the start."""
    return f"{SOFTWARE}\0".encode() in folder.fs.cat_file(folder.path(name), 0, 4096)


def _write_raw(
    path: Path, grid: Grid, band: Band, blocks: Iterable[tuple[Window, NDArray]]
) -> Statistics:
    statistics = Statistics(cells=grid.window.size)
    place = {
        "crs": grid.crs,
        "transform": grid.transform,
        "height": grid.height,
        "width": grid.width,
    }
    layout = {
        "tiled": True,
        "blockxsize": BLOCK,
        "blockysize": BLOCK,
        "bigtiff": "IF_SAFER",
        "sparse_ok": True,
    }
    with rasterio.open(
        path, "w", "GTiff", count=1, dtype="float32", nodata=np.nan, **place, **layout
    ) as raw:
        for window, block in blocks:
            raw.write(block, 1, window=rasterio.windows.Window.from_slices(*window.slices))
            statistics.add(block)
        raw.update_tags(TIFFTAG_SOFTWARE=SOFTWARE)
        raw.set_band_description(1, band.name)
        raw.set_band_unit(1, band.unit)
        raw.update_tags(1, **statistics.tags())
    return statistics
