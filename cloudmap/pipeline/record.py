"""What a run was made from, and with what, for its run.json."""

import importlib.metadata
import platform
from typing import Any

import rasterio

import cloudmap
from cloudmap.pipeline.plan import Plan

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


def origin(plan: Plan) -> dict[str, Any]:
    return {
        "job": plan.job.resolved(),
        "inputs": [
            {"address": file.address, "version": file.version or file.item} for file in plan.files
        ],
        **({"fitted_by": plan.stored_run.url} if plan.stored_run else {}),
        "versions": {
            "cloudmap": cloudmap.__version__,
            "python": platform.python_version(),
            "gdal": rasterio.__gdal_version__,
            **{name: importlib.metadata.version(name) for name in PACKAGES},
        },
        "cache": sorted(plan.workspace.addressed.copy()),
    }
