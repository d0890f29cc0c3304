"""Classes, polygons, coordinates and gap filling for arrays."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import dask.array
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cloudmap.covariates.arrays.blocks import CHUNK, cellwise, grid_of, on_cells, placed
from cloudmap.covariates.arrays.coding import codes, decode
from cloudmap.covariates.coordinates import Coordinates
from cloudmap.covariates.gaps import Gaps
from cloudmap.covariates.polygons import Column, Shapes
from cloudmap.grid import Grid, Window
from cloudmap.sources.classes import Legend, Reclassification, Unlisted


def reclassify(
    classes: xr.DataArray, groups: str | Mapping[str, Sequence[int]], unlisted: Unlisted = "error"
) -> xr.DataArray:
    """Regroup class codes, by each new class's old codes or to "corine-1", "corine-2" or "corine-3".

    The legend is in the attributes flag_values and flag_labels. ``unlisted`` codes are an "error",
    become "missing", or "keep" their value.
    """
    table = Reclassification.of(groups, unlisted)
    result = cellwise(partial(table.apply, subject="The array"), codes(classes))
    return result.rename(classes.name).assign_attrs(_flags(table.legend))


def rasterize(
    source: str | os.PathLike[str], column: str, like: xr.DataArray, layer: str | None = None
) -> xr.DataArray:
    """A column of polygons on the cells of ``like``: each takes the first that holds its centre.

    Text becomes codes from 1, with the legend in the attributes flag_values and flag_labels.
    """
    grid = grid_of(like)
    shapes, legend = Column(os.fspath(source), column, layer, classes=None).read(grid)
    data = _by_window(
        partial(_burn, grid), like, dask.delayed(shapes, name=shapes.key, traverse=False)
    )
    return on_cells(data, like).rename(column).assign_attrs(_flags(legend))


def coordinates(like: xr.DataArray, directions: int = 2) -> xr.DataArray:
    """The cell centres of ``like`` along evenly spaced axes, as (layer, y, x): x, y and oblique ones."""
    covariate = Coordinates("axis", grid_of(like), directions)
    layers = [_by_window(partial(_position, covariate, own.name), like) for own in covariate.layers]
    return on_cells(dask.array.stack(layers), like, {"layer": list(covariate.axes)})


def fill_gaps(array: xr.DataArray, distance: float, classes: bool = False) -> xr.DataArray:
    """Fill each image's gaps from valid cells within a distance, in the units of its CRS.

    A gap takes the mean of the nearest cell in each quadrant, weighted by inverse squared distance;
    with ``classes``, the nearest of all.
    """
    gaps = Gaps.within(distance, grid_of(array))
    values = (codes(array) if classes else decode(array)).transpose(..., "y", "x")
    # Padded here, because Dask refuses an overlap that is wider than the array.
    halo, rest = gaps.halo, values.ndim - 2
    padded = dask.array.pad(
        values.data, [(0, 0)] * rest + [(halo, halo)] * 2, constant_values=np.nan
    )
    filled = dask.array.map_overlap(
        partial(_fill_block, gaps, classes),
        padded,
        depth=(0,) * rest + (halo, halo),
        boundary="none",
        meta=padded._meta,
    )
    inside = filled[..., *Window(halo, halo, *values.shape[rest:]).slices]
    result = values.copy(data=inside.rechunk(values.data.chunks, method="tasks"))
    legend = {key: value for key, value in array.attrs.items() if key.startswith("flag_")}
    return placed(result.transpose(*array.dims), array).rename(array.name).assign_attrs(legend)


def _flags(legend: Legend) -> dict[str, list]:
    return dict(
        zip(("flag_values", "flag_labels"), map(list, zip(*legend, strict=True)), strict=False)
    )


def _by_window(
    read: Callable[..., NDArray], like: xr.DataArray, *arguments: object
) -> dask.array.Array:
    sizes = [like.chunksizes.get(dim, CHUNK) for dim in ("y", "x")]
    chunks = dask.array.core.normalize_chunks(tuple(sizes), (like.sizes["y"], like.sizes["x"]))
    meta = np.empty((0, 0), np.float32)
    return dask.array.map_blocks(partial(_read_window, read), *arguments, chunks=chunks, meta=meta)


def _read_window(
    read: Callable[..., NDArray], *arguments: object, block_info: dict | None = None
) -> NDArray:
    assert block_info
    (top, bottom), (left, right) = block_info[None]["array-location"]
    return read(Window(top, left, bottom - top, right - left), *arguments)


def _burn(grid: Grid, window: Window, shapes: Shapes) -> NDArray:
    return shapes.near(grid, window).burn(grid, window)


def _position(covariate: Coordinates, name: str, window: Window) -> NDArray:
    return covariate.read(window, [name])[0]


def _fill_block(gaps: Gaps, classes: bool, block: NDArray) -> NDArray:
    """The block's rim is left as it is, for Dask to trim."""
    out, halo = np.array(block), gaps.halo
    height, width = (length - 2 * halo for length in block.shape[-2:])
    if min(height, width) > 0:
        for index in np.ndindex(block.shape[:-2]):
            out[index][Window(halo, halo, height, width).slices] = gaps.fill(block[index], classes)
    return out
