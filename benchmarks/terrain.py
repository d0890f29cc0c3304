"""Terrain against SAGA (Debian's ``saga``) and pyflwdir (``pip install pyflwdir``), file to file.

    python -m benchmarks.terrain [--size 3000] [--dem FILE] [FAMILY ...]

Every tool reads one GeoTIFF, may use every core, and writes its layers to disk: SAGA grids,
GeoTIFFs from pyflwdir, and cloudmap's Zarr cubes. A family that needs a filled DEM includes the
filling. Compiled code is loaded beforehand; the start of a fresh process is reported apart.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio

from benchmarks.synthetic import CELL, write_dem
from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.engine import Threads
from cloudmap.covariates.terrain.covariate import Terrain
from cloudmap.covariates.terrain.settings import TerrainSettings
from cloudmap.grid import Grid, Tiling
from cloudmap.sources.asset import Coding
from cloudmap.sources.header import read_headers
from cloudmap.store.folder import Folder

FILL = "ta_preprocessor 5 -ELEV dem.tif -FILLED fill.sdat -MINSLOPE 0.01"
MFD = "ta_hydrology 0 -ELEVATION fill.sdat -FLOW area.sdat -METHOD 4"
SLOPE = "ta_morphometry 0 -ELEVATION dem.tif -METHOD 6 -SLOPE slope.sdat -ASPECT aspect.sdat"


class Family(NamedTuple):
    attributes: str
    saga: tuple[str, ...]
    pyflwdir: Callable | None = None
    routing: str = "mfd"


def pyflwdir_fill(z, profile):
    import pyflwdir

    return pyflwdir.dem.fill_depressions(z)[0]


def pyflwdir_d8(z, profile):
    import pyflwdir

    return pyflwdir.from_dem(z, transform=profile["transform"]).upstream_area("m2")


FAMILIES = {
    "derivatives": Family(
        "slope sin_aspect cos_aspect mean_curvature profile_curvature plan_curvature",
        (f"{SLOPE} -C_GENE mean.sdat -C_LONG profile.sdat -C_CROS plan.sdat",),
    ),
    "fill": Family("filled_elevation", (FILL,), pyflwdir_fill),
    "d8": Family("flow_accumulation", (FILL, MFD.replace("D 4", "D 0")), pyflwdir_d8, "d8"),
    "mfd": Family("flow_accumulation", (FILL, MFD)),
    "twi+ls": Family(
        "twi ls_factor",
        (
            FILL,
            MFD,
            SLOPE,
            "ta_hydrology 20 -SLOPE slope.sdat -AREA area.sdat -CONV 1 -TWI twi.sdat",
            "ta_hydrology 22 -SLOPE slope.sdat -AREA area.sdat -CONV 0 -METHOD 1 -LS ls.sdat",
        ),
    ),
    "flatness": Family(
        "mrvbf mrrtf", ("ta_morphometry 8 -DEM dem.tif -MRVBF v.sdat -MRRTF r.sdat",)
    ),
    "heights": Family(
        "slope_height valley_depth", ("ta_morphometry 14 -DEM dem.tif -HO ho.sdat -HU hu.sdat",)
    ),
    "channels": Family(
        "channel_base_level altitude_above_channels",
        (
            FILL,
            "ta_channels 6 -DEM fill.sdat -STRAHLER order.sdat",
            "grid_calculus 1 -GRIDS order.sdat -RESULT channels.sdat -FORMULA ifelse(g1>4,1,nodata())",
            "ta_channels 3 -ELEVATION fill.sdat -CHANNELS channels.sdat -DISTANCE above.sdat "
            "-BASELEVEL base.sdat",
        ),
    ),
    "airflow": Family(
        "air_flow_height", ("ta_morphometry 11 -DEM dem.tif -AFH afh.sdat -OLDVER 1 -LUV 1",)
    ),
    "downslope": Family(
        "downslope_gradient", (FILL, "ta_morphometry 9 -DEM fill.sdat -GRADIENT d.sdat -OUTPUT 1")
    ),
    "surface": Family(
        "generalised_surface",
        ("ta_morphometry 23 -DEM dem.tif -FEATURES f.sdat -ELEVATION surface.sdat -SIZE 5",),
    ),
}


def with_cloudmap(folder: Path, family: Family) -> None:
    (header,) = read_headers([str(folder / "dem.tif")])
    left, top = header.transform.c, header.transform.f
    grid = Grid(header.crs, left, top, CELL, CELL, header.height, header.width)
    workspace = Workspace(Tiling(grid, 1024), Folder(tempfile.mkdtemp(dir=folder)))
    settings = TerrainSettings(tuple(family.attributes.split()), octaves=0, routing=family.routing)
    terrain = Terrain.plan("dem", [header.asset(grid, None, Coding())], workspace, settings)
    terrain.ingest(Threads())
    terrain.derive(Threads())


def with_saga(folder: Path, family: Family) -> None:
    for command in family.saga:
        subprocess.run(["saga_cmd", *command.split()], cwd=folder, check=True, capture_output=True)


def with_pyflwdir(folder: Path, family: Family) -> None:
    with rasterio.open(folder / "dem.tif") as file:
        z, profile = file.read(1), file.profile
    with rasterio.open(folder / "pyflwdir.tif", "w", **profile) as file:
        file.write(family.pyflwdir(z, profile).astype(np.float32), 1)


def seconds(run: Callable, family: Family, size: int, source: str | None) -> float:
    with tempfile.TemporaryDirectory() as name:
        write_dem(Path(name) / "dem.tif", size, source)
        start = time.perf_counter()
        run(Path(name), family)
        return time.perf_counter() - start


def start_up() -> float:
    """A fresh process that derives a tiny DEM."""
    code = "from benchmarks.terrain import *; seconds(with_cloudmap, FAMILIES['mfd'], 32, None)"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), help=", ".join(FAMILIES))
    parser.add_argument("--size", type=int, default=3000)
    parser.add_argument("--dem")
    options = parser.parse_args()
    print("| Family | Cells | cloudmap, s | SAGA, s | pyflwdir, s | Times faster |")
    print("|---|---|---|---|---|---|")
    for name in options.families:
        family, times = FAMILIES[name], []
        for run in (with_cloudmap, with_saga, with_pyflwdir)[: 3 if family.pyflwdir else 2]:
            seconds(run, family, 64, options.dem)
            times.append(seconds(run, family, options.size, options.dem))
        shown = " | ".join([f"{t:.2f}" for t in times] + [""] * (3 - len(times)))
        print(
            f"| {name} | {options.size}² | {shown} | {min(times[1:]) / times[0]:.1f} |", flush=True
        )
    print(f"\nStarting a process and loading cloudmap: {start_up():.2f} s")


if __name__ == "__main__":
    main()
