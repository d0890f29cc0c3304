"""The jobs whose stages are timed, their synthetic inputs, and each stage's peers."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.scenes import write_scenes
from benchmarks.synthetic import write_dem, write_survey
from cloudmap.grid import Grid
from cloudmap.projection import reproject

DATES, COVARIATES = 23, 20


@dataclass(frozen=True)
class Step:
    """``stages`` are timed; the job runs until the last. ``peers`` maps names to what ``entrants`` runs."""

    label: str
    stages: tuple[str, ...]
    peers: dict[str, str]


@dataclass(frozen=True)
class Case:
    """``write`` fills a folder at a size, and returns the job's text, with SOURCE for that folder."""

    write: Callable[[Path, int], str]
    sides: tuple[int, int]
    steps: tuple[Step, ...]


def series(
    folder: Path, side: int, crs: str = "EPSG:32632", cloudy: float = 0.2, keys: str = ""
) -> str:
    source = Grid("EPSG:32632", 600_000, 5_600_000, 10, 10, side, side)
    write_scenes(folder, source, DATES, cloudy)
    left, top = np.round(reproject(source.left, source.top, source.crs, crs)).tolist()
    grid = {"crs": crs, "resolution": 10, "bounds": replace(source, left=left, top=top).bounds}
    if crs != source.crs:  # a job's bounds are whole multiples of its resolution
        grid["bounds"] = np.round(grid["bounds"], -1).tolist()
    (folder / "grid.json").write_text(json.dumps(grid))
    lines = "".join(f"grid.{key} = {json.dumps(value)}\n" for key, value in grid.items())
    return f'{lines}[covariates.ndvi]\nkind = "series"\nstac.url = "SOURCE/items.json"\n{keys}\n'


def terrain(folder: Path, side: int) -> str:
    write_dem(folder / "dem.tif", side)
    return (
        'grid.like = "SOURCE/dem.tif"\n[covariates.dem]\nkind = "terrain"\nsource = "SOURCE/dem.tif"\n'
        'octaves = 0\nattributes = ["slope", "sin_aspect", "cos_aspect", "twi", "ls_factor"]\n'
    )


def survey(folder: Path, side: int, kind: str = "gp", most: int = 1000) -> str:
    job = write_survey(folder, side, COVARIATES, min(side, most), "SOURCE/")
    return f'{job}model.kind = "{kind}"\nvalidation.designs = "random"\n'


_INGEST = {"stackstac": "stackstac.ingest", "odc-stac": "odc.ingest"}
_FROM_FILES = ("plan", "ingest", "derive")
CASES = {
    "aligned": Case(
        series,
        (512, 3072),
        (Step("Ingest, aligned", _FROM_FILES[:2], _INGEST | {"Bare libraries": "bare.ingest"}),),
    ),
    "reprojected": Case(
        partial(series, crs="EPSG:3035"),
        (512, 2048),
        (Step("Ingest, reprojected", _FROM_FILES[:2], _INGEST),),
    ),
    "terrain": Case(terrain, (512, 3072), (Step("Terrain", _FROM_FILES, {"SAGA": "saga twi+ls"}),)),
    "harmonics": Case(
        partial(series, cloudy=0, keys="harmonics = 2\ncomponents = 0"),
        (512, 2048),
        (Step("Harmonics", _FROM_FILES, {"xarray": "xarray.harmonics"}),),
    ),
    "components": Case(
        partial(series, cloudy=0, keys="components = 3"),
        (512, 2048),
        (Step("Components", _FROM_FILES, {"scikit-learn": "sklearn.components"}),),
    ),
    "files": Case(
        partial(survey, most=200),
        (512, 3072),
        (
            Step("Sample", ("sample",), {"Dask and Zarr": "xarray.sample", "terra": "R sample"}),
            Step(
                "Publish",
                ("publish",),
                {"rioxarray": "xarray.publish", "GDAL alone": "xarray.gdal_cogs"},
            ),
        ),
    ),
    "process": Case(
        survey,
        (256, 1536),
        (
            Step(
                "Fit, process",
                ("fit",),
                {"GPyTorch": "gpytorch.fit", "scikit-learn": "sklearn.fit"},
            ),
            Step("Predict, process", ("predict",), {"GPyTorch": "gpytorch.predict"}),
        ),
    ),
    "forest": Case(
        partial(survey, kind="forest"),
        (256, 768),
        (
            Step("Fit, forest", ("fit",), {"ranger": "R fit"}),
            Step("Predict, forest", ("predict",), {"terra and ranger": "R predict"}),
        ),
    ),
}
