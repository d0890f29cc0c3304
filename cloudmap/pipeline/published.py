"""Open what a run has published."""

import os

import rioxarray  # noqa: F401 (registers the rio accessor)
import xarray as xr

from cloudmap.pipeline.maps import ZARR
from cloudmap.pipeline.runs import find_run


def open_maps(output: str | os.PathLike[str]) -> xr.Dataset:
    """The latest maps of an output, or those of one run's folder, as a lazy Dataset with its CRS.

    Variables are named ``<property>_<statistic>``, with dimensions ([depth,] y, x).
    """
    return xr.open_zarr(
        (find_run(output) / "maps").path(ZARR),
        consolidated=True,
        zarr_format=2,
        decode_coords="all",
        chunks={},
    )
