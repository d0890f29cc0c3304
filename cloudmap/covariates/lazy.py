"""Covariates as lazy xarray objects."""

from collections.abc import Sequence
from functools import partial

import dask
import dask.array
import distributed
import numpy as np
import rioxarray  # noqa: F401 (registers the rio accessor)
import xarray as xr
from dask.delayed import Delayed
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer
from cloudmap.covariates.engine import Threads
from cloudmap.covariates.remote import Workers
from cloudmap.grid import Grid, Tiling
from cloudmap.store.keys import fingerprint


def georeferenced(dataset: xr.Dataset, grid: Grid) -> xr.Dataset:
    """A dataset of (..., y, x) variables, given the grid's cell centres, CRS and transform."""
    placed = dataset.assign_coords(
        y=grid.y(np.arange(grid.height)), x=grid.x(np.arange(grid.width))
    )
    return (
        placed.rio.write_crs(grid.crs)
        .rio.write_transform(grid.transform)
        .rio.write_coordinate_system()
    )


def lazy_layers(
    covariates: Sequence[Covariate], tiling: Tiling, after: Covariate | None = None
) -> xr.Dataset:
    """Every layer, chunked by tile.

    Nothing is read or stored until a value is asked for. Then one task has the covariate's missing
    tiles stored, on whichever scheduler is computing, and the chunks read from those. ``after`` is
    stored before any of them, since they may read it.
    """
    variables: dict[str, xr.Variable] = {}
    first = [_ready(after)] if after else []
    for covariate in covariates:
        ready = _ready(covariate, *first)
        variables |= {layer.name: _variable(ready, layer, tiling) for layer in covariate.layers}
    return georeferenced(xr.Dataset(variables), tiling.grid)


def _ready(covariate: Covariate, *first: Delayed) -> Delayed:
    folders = [cube.folder for cube in covariate.cubes]
    name = f"prepare-{fingerprint(covariate, folders, first)}"
    return dask.delayed(partial(_prepare, covariate), name=name)(*first, dask_key_name=name)


def _variable(ready: Delayed, layer: Layer, tiling: Tiling) -> xr.Variable:
    values = dask.array.map_blocks(
        partial(_read_block, layer.name, tiling),
        ready,
        token=layer.name,
        chunks=dask.array.core.normalize_chunks(tiling.size, tiling.grid.window.shape),
        meta=np.empty((0, 0), np.float32),
    )
    attributes: dict[str, object] = {"units": layer.unit} if layer.unit else {}
    if layer.legend:
        codes, labels = zip(*layer.legend, strict=True)
        attributes |= {"flag_values": list(codes), "flag_labels": list(labels)}
    return xr.Variable(("y", "x"), values, attributes)


def _read_block(
    name: str, tiling: Tiling, covariate: Covariate, block_id: tuple[int, int]
) -> NDArray:
    return covariate.read(tiling.tile(*block_id), [name])[0]


def _prepare(covariate: Covariate, *_first: Covariate) -> Covariate:
    try:
        distributed.get_worker()
    except ValueError:
        covariate.ingest(Threads())
        covariate.derive(Threads())
    else:
        with distributed.worker_client() as client:
            covariate.ingest(Workers(client))
            covariate.derive(Workers(client))
    return covariate
