"""The time, memory and size of a run's report, from a small run up to the largest. No peers.

The runs are made up. A map of 5 billion cells is a sparse file with real overviews, which are all
that the report reads. Each report is written by a fresh process, whose imports count.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

from cloudmap.grid import Grid
from cloudmap.store.cog import Band, write_cog
from cloudmap.store.folder import Folder

STATISTICS = ("mean", "sd", "q05", "q50", "q95", "applicable")
DESIGNS = ("random", "knndm")
# Properties, rows, columns and sites.
CASES = ((6, 400, 577, 340), (6, 70_656, 70_656, 22_000), (50, 70_656, 70_656, 22_000))
MEASURE = """
import sys, time
start = time.perf_counter()
from cloudmap.report.run import Folder, write_report
write_report(Folder(sys.argv[1]))
status = open("/proc/self/status").read()
print(time.perf_counter() - start, status.partition("VmHWM:")[2].split()[0])
"""


def write_map(maps: Path, grid: Grid) -> None:
    coarser = max(grid.height // 2208, 1)
    shape = grid.height // coarser, grid.width // coarser
    noise = np.random.default_rng(0).normal(size=shape).astype("float32")
    values = sum(gaussian_filter(noise, width) * width for width in (1, 4, 16))
    small = Grid(grid.crs, 0, 0, grid.dx * coarser, grid.dy * coarser, *shape)
    name = "map.ovr" if coarser > 1 else "map"
    write_cog(Folder(str(maps)), name, small, Band("map"), [(small.window, values)])
    if coarser > 1:
        place = {"crs": grid.crs, "transform": grid.transform, "dtype": "float32", "bigtiff": "yes"}
        layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "sparse_ok": True}
        rasterio.open(
            maps / "map", "w", "GTiff", grid.width, grid.height, 1, **place, **layout
        ).close()


def write_item(maps: Path, names: list[str], grid: Grid) -> None:
    assets = {}
    for name, statistic in itertools.product(names, STATISTICS):
        for ending in ("", ".ovr")[: 1 + (maps / "map.ovr").exists()]:
            os.link(maps / f"map{ending}", maps / f"{name}_{statistic}.tif{ending}")
        assets[f"{name}_{statistic}"] = {
            "href": f"./{name}_{statistic}.tif",
            "title": f"{name}: {statistic}",
            "raster:bands": [{"statistics": {"mean": 0.9}}],
            "cloudmap:property": name,
            "cloudmap:depth": None,
            "cloudmap:statistic": statistic,
        }
    place = {
        "proj:epsg": 3035,
        "proj:shape": grid.window.shape,
        "proj:transform": grid.transform[:6],
    }
    Folder(str(maps)).write_json("item.json", {"properties": place, "assets": assets})


def write_tables(run: Path, names: list[str], grid: Grid, sites: int) -> None:
    rng = np.random.default_rng(0)
    x, y = rng.uniform(grid.bounds[:2], grid.bounds[2:], (sites, 2)).T
    mean = rng.normal(size=sites)
    table = np.column_stack([x, y, mean + rng.normal(size=sites), mean, mean - 1.6, mean + 1.6])
    rows = [",".join(f"{value:.12g}" for value in row) for row in table.tolist()]
    with open(run / "cv.csv", "w") as held_out, open(run / "samples.csv", "w") as ledger:
        held_out.write("property,depth,design,repeat,x,y,observed,mean,q05,q95\n")
        ledger.write("property,depth,status,reason,x,y,value,,,\n")
        for name in names:
            ledger.writelines(f"{name},,kept,,{row}\n" for row in rows)
            held_out.writelines(f"{name},,{design},0,{row}\n" for design in DESIGNS for row in rows)


def write_records(run: Folder, names: list[str], sites: int) -> None:
    figures = "explained_variance rmse mae bias concordance crps interval_coverage interval_width"
    score = dict.fromkeys(figures.split(), 0.9) | {"n": sites, "quantile_coverage": {"q05": 0.05}}
    scores = [
        score | {"property": name, "depth": "", "design": design, "mean_only": score}
        for name, design in itertools.product(names, DESIGNS)
    ]
    rises = {f"layer{i}": 1 / (i + 1) for i in range(200)}
    ranking = {"depth": "", "by_covariate": rises, "by_layer": rises, "by_octave": {}}
    coverage = {"area_cells": 1, "mapped_cells": 1, "mapped_km2": 1.0, "lost": {}}
    importance = [ranking | {"property": name} for name in names]
    run.write_json(
        "metrics.json", {"scores": scores, "importance": importance, "coverage": coverage}
    )
    record = {"id": "made-up", "started": "", "fitted_by": "another", "inputs": []}
    run.write_json("run.json", record | {"job": {"covariates": {}}, "versions": {"cloudmap": ""}})


def main() -> None:
    print("| Maps | Cells of each | Sites | Seconds | Peak memory | report.html |")
    print("|---|---|---|---|---|---|")
    for properties, height, width, sites in CASES:
        grid, names = (
            Grid("EPSG:3035", 0, 0, 30, 30, height, width),
            [f"p{i}" for i in range(properties)],
        )
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch)
            write_map(run / "maps", grid)
            write_item(run / "maps", names, grid)
            write_tables(run, names, grid, sites)
            write_records(Folder(scratch), names, sites)
            seconds, kib = subprocess.check_output([sys.executable, "-c", MEASURE, scratch]).split()
            print(
                f"| {6 * properties} | {height * width:,} | {sites:,} | {float(seconds):.2f} | "
                f"{int(kib) >> 10} MiB | {(run / 'report.html').stat().st_size / 1e6:.1f} MB |"
            )


if __name__ == "__main__":
    main()
