"""Terrain attributes of lazy DataArrays, by the same steps as those of a job."""

import os
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
import xarray as xr
from dask.graph_manipulation import bind
from numpy.typing import NDArray
from rioxarray.exceptions import MissingSpatialDimensionError

from cloudmap.covariates.arrays.blocks import grid_of
from cloudmap.covariates.arrays.coding import decode
from cloudmap.covariates.arrays.scratch import new_folder
from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.lazy import lazy_layers
from cloudmap.covariates.terrain import levels
from cloudmap.covariates.terrain.covariate import Terrain
from cloudmap.covariates.terrain.settings import MULTISCALE, TerrainSettings
from cloudmap.covariates.terrain.steps import Band
from cloudmap.errors import InputError, suggest
from cloudmap.grid import Tiling, Window
from cloudmap.store.cube import Cube

_NAME = "dem"
_FOR_JOBS = {"attributes", "margin", "fill", "resolution"}


def terrain_attributes(
    dem: xr.DataArray,
    attributes: Sequence[str] = tuple(MULTISCALE),
    *,
    scratch: str | os.PathLike | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Lazy attributes of a DEM on its own coordinates, named ``<attribute>[_<cell size>]``.

    ``dem`` holds metres on a regular grid with a CRS, in any orientation; a grid in degrees is
    measured on the ellipsoid. Its NaN and nodata cells are NaN in every result. ``settings`` are
    the job file's keys for terrain, but ``octaves`` is 0 unless given.

    On first use the DEM and the results are stored under ``scratch``, a folder or s3:// URL that
    every worker can reach. By default that is a temporary folder, removed when Python exits.
    """
    chosen = _settings(attributes, settings)
    dem = _plane(dem)
    y, x = dem.dims
    upright = {y: slice(None, None, -_direction(dem[y])), x: slice(None, None, _direction(dem[x]))}
    bare = dem.isel(upright).reset_coords(drop=True).rename({y: "y", x: "x"})
    metres = decode(bare.rio.write_crs(dem.rio.crs))
    grid = grid_of(metres)
    levels.refuse_too_large(_NAME, grid, chosen)
    workspace = Workspace(Tiling(grid, levels.SMALL), new_folder(scratch))
    tiling = levels.tiled(grid, workspace, chosen)
    cube = workspace.cube("ingest", ["elevation"], "array", tiling)
    octaves = levels.count_octaves(_NAME, grid, chosen, None)
    pyramid = levels.Pyramid.plan(Band(cube, "elevation"), grid, workspace, chosen, octaves)
    blocks = metres.chunk(tiling.size).data.to_delayed()
    stored = [dask.delayed(_store)(cube, t, blocks[tiling.index(t)]) for t in tiling.tiles()]
    layers = lazy_layers([Terrain(_NAME, pyramid, grid.window)], tiling)
    layers = bind(layers, stored, assume_layers=False).isel(y=upright[y], x=upright[x])
    variables = {
        str(name).removeprefix(f"{_NAME}_"): xr.Variable((y, x), layer.data, layer.attrs)
        for name, layer in layers.items()
    }
    return xr.Dataset(variables, dem.coords).rio.set_spatial_dims(x, y).rio.write_crs(grid.crs)


def terrain_attribute(dem: xr.DataArray, attribute: str, **options: Any) -> xr.DataArray:
    """One of ``terrain_attributes``, at the DEM's own scale."""
    return terrain_attributes(dem, [attribute], **options)[attribute]


def gaussian_pyramid(dem: xr.DataArray, octaves: int | str = "auto", **options: Any) -> xr.Dataset:
    """The nine attributes of mixed scaling at every level, each expanded to the DEM's grid."""
    return terrain_attributes(dem, octaves=octaves, **options)


def slope(dem: xr.DataArray, **options: Any) -> xr.DataArray:
    """In radians."""
    return terrain_attribute(dem, "slope", **options)


def aspect(dem: xr.DataArray, **options: Any) -> xr.DataArray:
    """Downhill, in radians clockwise from north; NaN on level ground."""
    sine, cosine = terrain_attributes(dem, ["sin_aspect", "cos_aspect"], **options).values()
    angle = xr.apply_ufunc(np.arctan2, sine, cosine, dask="allowed") % (2 * np.pi)
    return angle.where((sine != 0) | (cosine != 0)).rename("aspect").assign_attrs(units="rad")


def fill_depressions(dem: xr.DataArray, **options: Any) -> xr.DataArray:
    """The DEM with each depression raised to the level at which it spills."""
    return terrain_attribute(dem, "filled_elevation", **options)


def flow_accumulation(dem: xr.DataArray, routing: str = "mfd", **options: Any) -> xr.DataArray:
    """The m² that drain through each cell of the filled DEM, by "mfd" or "d8"."""
    return terrain_attribute(dem, "flow_accumulation", routing=routing, **options)


def wetness_index(dem: xr.DataArray, **options: Any) -> xr.DataArray:
    """The topographic wetness index."""
    return terrain_attribute(dem, "twi", **options)


def _settings(attributes: Sequence[str], settings: dict[str, Any]) -> TerrainSettings:
    known = [key for key in TerrainSettings.__dataclass_fields__ if key not in _FOR_JOBS]
    for key in settings:
        if key not in known:
            raise InputError(f"{key!r} is not a terrain setting. {suggest(key, known)}")
    names = (attributes,) if isinstance(attributes, str) else tuple(attributes)
    return TerrainSettings(names, **{"octaves": 0, **settings})


def _plane(dem: xr.DataArray) -> xr.DataArray:
    """The DEM as (y, x), whatever those are called."""
    try:
        y, x = dem.rio.y_dim, dem.rio.x_dim
    except MissingSpatialDimensionError:
        names = [("lat", "lon"), ("latitude", "longitude"), ("y", "x")]
        y, x = next((pair for pair in names if set(pair) <= set(dem.dims)), ("", ""))
    others = [name for name in dem.dims if name not in (y, x)]
    if y not in dem.coords or x not in dem.coords or any(dem.sizes[name] != 1 for name in others):
        raise InputError(
            f"The DEM has the dimensions {dict(dem.sizes)}. Give one band, with coordinates named "
            "y and x, or latitude and longitude."
        )
    if dem.rio.crs is None:
        raise InputError('The DEM has no CRS. Give it one, as in dem.rio.write_crs("EPSG:4326").')
    return dem.squeeze(others, drop=True).transpose(y, x)


def _direction(axis: xr.DataArray) -> int:
    return -1 if axis.values[0] > axis.values[-1] else 1


def _store(cube: Cube, tile: Window, block: NDArray) -> None:
    cube.write(tile, [block])
