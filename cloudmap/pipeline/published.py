"""Open what a run has published."""

import os

import rioxarray  # noqa: F401 (registers the rio accessor)
import xarray as xr

from cloudmap.errors import InputError
from cloudmap.pipeline import catalog
from cloudmap.pipeline.maps import ZARR
from cloudmap.store.folder import Folder


def find_run(place: str | os.PathLike[str]) -> Folder:
    """The latest finished run of an output, or the run whose own folder is given."""
    folder = Folder.at(place)
    if (run := catalog.latest_run(folder)) is not None:
        return folder / "runs" / run
    if folder.exists(catalog.ITEM):
        return folder
    raise InputError(
        f"{folder.url} holds no finished run. Give a job's output, after `cloudmap run`."
    )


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
