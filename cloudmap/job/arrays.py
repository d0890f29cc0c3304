"""A job's sources as lazy arrays, read directly and stored nowhere."""

from collections.abc import Mapping
from typing import Any, TypeVar

import xarray as xr
from pydantic import ValidationError

from cloudmap.covariates.arrays.blocks import CHUNK, grid_of
from cloudmap.covariates.arrays.stack import lazy_stack
from cloudmap.grid import Tiling
from cloudmap.job.grid import GridSection
from cloudmap.job.imagery import Timed
from cloudmap.job.load import explain
from cloudmap.job.section import Section
from cloudmap.job.series import SeriesSection
from cloudmap.store.folder import Folder

Table = TypeVar("Table", bound=Section)


def stack(
    source: Mapping[str, Any] | Section, grid: Mapping[str, Any] | GridSection | xr.DataArray
) -> xr.DataArray:
    """A series as a lazy float32 array of (time, y, x): decoded, masked and mosaicked by date.

    ``source`` has the keys of a series covariate, or is one from ``job.covariates``. ``grid`` has
    the keys of ``[grid]``, or is ``job.grid`` or an array whose cells to take. Only headers and the
    catalogue are read now.
    """
    keys = (
        source.model_dump(exclude_unset=True, exclude={"kind"})
        if isinstance(source, Section)
        else source
    )
    series = (
        source
        if isinstance(source, Timed)
        else _parsed(SeriesSection, {**keys, "kind": "series"}, "source")
    )
    if isinstance(grid, xr.DataArray):
        tiling = Tiling(grid_of(grid), max(grid.chunksizes.get("x", [CHUNK])))
    else:
        section = grid if isinstance(grid, GridSection) else _parsed(GridSection, grid, "grid")
        tiling = section.plan(Folder(""))[0].tiling
    found = series.values(series.scenes(tiling.grid, dating=series.dating()))
    array = lazy_stack(series.images(found.assets, tiling.grid), tiling).rename(None)
    unit = getattr(series, "unit", None) or found.unit
    return array.assign_attrs(units=unit) if unit else array


def _parsed(section: type[Table], table: Mapping[str, Any], name: str) -> Table:
    try:
        return section.model_validate(dict(table))
    except ValidationError as error:
        raise explain(error, name) from None
