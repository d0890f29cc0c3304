"""Write the synthetic landscape as the files that a user would bring."""

from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

from cloudmap.demo.landscape import Landscape
from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.store.tables import to_csv

JOB = """\
# A synthetic landscape, written by `cloudmap demo`. Edit this, then: cloudmap run cloudmap.toml
output = "output"

[grid]
like = "dem.tif"

[samples]
path = "samples.csv"
x = "x"
y = "y"
crs = "EPSG:32633"
site = "profile"
top = "from_cm"
bottom = "to_cm"
depths = [[0, 5], [5, 15]]

[properties.ph]
bounds = [0, 14]

[properties.soc]
unit = "g/kg"

[covariates.dem]
kind = "terrain"
source = "dem.tif"

[covariates.ndvi]
source = "ndvi.tif"

[covariates.geology]
kind = "categorical"
source = "geology.tif"

[validation]
folds = 5
"""
COLUMNS = ("profile", "x", "y", "from_cm", "to_cm", "ph", "soc")


def write_demo(folder: Path, landscape: Landscape | None = None, sites: int = 250) -> Path:
    """Write the inputs and the job file, and return the latter's path. No other file is replaced."""
    landscape = landscape or Landscape.generate()
    contents = {
        "dem.tif": geotiff(landscape.grid, landscape.elevation),
        "ndvi.tif": geotiff(
            landscape.grid, np.round(landscape.greenness * 1e4).astype(np.int16), scale=1e-4
        ),
        "geology.tif": geotiff(landscape.grid, landscape.rock),
        "samples.csv": to_csv(COLUMNS, landscape.survey(sites)),
        "cloudmap.toml": JOB.encode(),
    }
    try:
        new = {
            folder / name: content
            for name, content in contents.items()
            if not (folder / name).exists()
        }
        for name, content in contents.items():
            if folder / name not in new and (folder / name).read_bytes() != content:
                raise InputError(
                    f"{folder / name} exists and is not the demo's, so it is not replaced. Give an "
                    "empty folder, or run your edited job with `cloudmap run`."
                )
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in new.items():
            path.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"The demo cannot be written to {folder} ({error}). Give another folder."
        ) from None
    return folder / "cloudmap.toml"


def geotiff(grid: Grid, values: NDArray, scale: float = 1.0) -> bytes:
    place = {
        "crs": grid.crs,
        "transform": grid.transform,
        "height": grid.height,
        "width": grid.width,
    }
    with rasterio.MemoryFile() as memory:
        with memory.open("GTiff", count=1, dtype=values.dtype, tiled=True, **place) as raster:
            raster.write(values, 1)
            raster.scales = (scale,)
        return memory.read()
