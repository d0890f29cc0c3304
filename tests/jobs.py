"""A small job on the synthetic landscape, and the ways that tests run it."""

import subprocess
import sys

import numpy as np
import rasterio

import cloudmap
from cloudmap.demo.files import write_demo
from cloudmap.demo.landscape import Landscape
from cloudmap.store.folder import Folder

QUICK = {
    "samples.depths": [[0, 15]],
    "validation.folds": 3,
    "validation.designs": "random",
    "covariates.dem.octaves": 1,
}


def small_job_file(folder, sites=60):
    """The demo's files, for 70 × 90 cells."""
    return write_demo(folder, Landscape.generate(70, 90), sites)


def load(path, **settings):
    """A job with quick settings. In a keyword, a double underscore stands for a dot."""
    return cloudmap.Job.load(path, QUICK | {k.replace("__", "."): v for k, v in settings.items()})


def tasks(run):
    """The stages of a run that computed anything."""
    return {stage for stage, took in run.stages.items() if took["tasks"]}


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "cloudmap", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )


def maps(run):
    """The values of each COG of a run, by name."""
    found = {}
    for name in sorted((Folder(run.run) / "maps").names()):
        if name.endswith(".tif"):
            with rasterio.open(f"{run.run}/maps/{name}") as cog:
                found[name.removesuffix(".tif")] = cog.read(1)
    return found


def assert_same_maps(first, second):
    """Up to rounding: a thousandth of each map's own spread."""
    assert first
    assert first.keys() == second.keys()
    for name, values in first.items():
        np.testing.assert_allclose(
            second[name], values, atol=1e-3 * np.nanstd(values), err_msg=name
        )
