"""run.json: what a run was made from, and with what."""

import dataclasses
import importlib.metadata
import platform
from collections.abc import Iterator
from typing import Any

import rasterio

import cloudmap
from cloudmap.pipeline.plan import Plan
from cloudmap.sources.asset import File

FORMAT = 1
"""Of a run's folder. Every later release must open this one."""
RECORD = "run.json"
PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "dask",
    "distributed",
    "rasterio",
    "pyproj",
    "zarr",
    "fsspec",
    "s3fs",
)


def versions() -> dict[str, str]:
    return {
        "cloudmap": cloudmap.__version__,
        "python": platform.python_version(),
        "gdal": rasterio.__gdal_version__,
        **{name: importlib.metadata.version(name) for name in PACKAGES},
    }


def inputs(plan: Plan) -> list[dict[str, Any]]:
    """The identity of each input file."""
    found = dict.fromkeys([*plan.files, *_files((plan.area, plan.stack.covariates))])
    return [{"address": file.address, "version": file.version} for file in found]


def _files(value: object) -> Iterator[File]:
    if isinstance(value, File):
        yield value
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _files(getattr(value, field.name))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files(item)
