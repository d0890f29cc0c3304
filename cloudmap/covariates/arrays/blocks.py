"""Take DataArrays in, run a function of NumPy blocks over them, and keep their place on Earth."""

from collections.abc import Callable, Sequence

import dask.array
import numpy as np
import rioxarray  # noqa: F401 (registers the rio accessor)
import xarray as xr
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.grid import Grid

BLOCK_BYTES = 128 << 20
CHUNK = 1024
"""The side of the chunks of an array that has none."""
_ROUGHNESS = 0.05
"""The share of a step by which coordinates in float32 may be uneven."""


def cellwise(function: Callable[..., NDArray], *arrays: xr.DataArray) -> xr.DataArray:
    """A float32 function of each cell's values in some lazy arrays, which must share their cells."""
    result = xr.apply_ufunc(
        function, *aligned(*arrays), dask="parallelized", output_dtypes=["f4"], keep_attrs=True
    )
    return placed(result.drop_attrs(deep=False), arrays[0])


def aligned(*arrays: xr.DataArray) -> tuple[xr.DataArray, ...]:
    try:
        return xr.align(*arrays, join="exact", copy=False)
    except ValueError:
        shapes = " and ".join(str(dict(array.sizes)) for array in arrays)
        raise InputError(
            f"The arrays, of {shapes}, differ in their cells or dates. Put them on one grid first, "
            "as cloudmap.stack does."
        ) from None


def whole_series(dim: str, *arrays: xr.DataArray) -> list[dask.array.Array]:
    """Lazy arrays as (dim, y, x), in equal blocks that hold all of ``dim`` for some rows of a chunk.

    Chunks are only split and stacked, so no value moves to another part of the map.
    """
    for array in arrays:
        if set(array.dims) != {dim, "y", "x"}:
            raise InputError(
                f"The array has the dimensions {array.dims}, not ({dim!r}, 'y', 'x'). "
                "Rename them, and select or squeeze any other."
            )
    data = [array.transpose(dim, "y", "x").data for array in aligned(*arrays)]
    _, heights, widths = data[0].chunks
    most = max(BLOCK_BYTES // (4 * len(data) * len(data[0]) * max(widths)), 1)
    strips = tuple(min(most, height - top) for height in heights for top in range(0, height, most))
    return [array.rechunk((-1, strips, widths), method="tasks") for array in data]


def layered(
    function: Callable[..., NDArray],
    blocks: Sequence[object],
    like: xr.DataArray,
    dim: str,
    labels: Sequence,
) -> xr.DataArray:
    """A function of the blocks of ``whole_series`` that gives (label, y, x), on the cells of ``like``."""
    first = blocks[0]
    assert isinstance(first, dask.array.Array)
    chunks = (len(labels),), *first.chunks[1:]
    data = dask.array.map_blocks(
        function, *blocks, chunks=chunks, meta=np.empty((0, 0, 0), np.float32)
    )
    return on_cells(data, like, {dim: list(labels)})


def on_cells(
    data: dask.array.Array, like: xr.DataArray, leading: dict[str, list] | None = None
) -> xr.DataArray:
    """Values of (..., y, x), given the spatial coordinates of ``like``."""
    spatial = {name: own for name, own in like.coords.items() if set(own.dims) <= {"y", "x"}}
    dims = (*(leading or ()), "y", "x")
    return placed(xr.DataArray(data, spatial | (leading or {}), dims).rename(None), like)


def placed(result: xr.DataArray, like: xr.DataArray) -> xr.DataArray:
    crs = like.rio.crs
    return result.rio.write_crs(crs, like.rio.grid_mapping) if crs else result


def grid_of(array: xr.DataArray) -> Grid:
    if not {"y", "x"} <= set(array.coords) or array.rio.crs is None:
        raise InputError(
            "The array has no place on Earth. Give it coordinates y and x, and a CRS with rio.write_crs."
        )
    # It is the identity for a single row or column whose size nothing states.
    t = array.rio.transform(recalc=True)
    steps = (np.diff(array["x"]), t.a), (np.diff(array["y"]), t.e)
    if t.is_identity or not all(np.allclose(*pair, rtol=_ROUGHNESS, atol=0) for pair in steps):
        raise InputError(
            "The array's coordinates are not two or more even steps along each axis. Resample it to "
            "a regular grid first, as with rio.reproject."
        )
    if t.b or t.d or t.a <= 0 or t.e >= 0:
        raise InputError("The array is not north-up. Sort it by x, and by y descending.")
    return Grid(array.rio.crs.to_wkt(), t.c, t.f, t.a, -t.e, array.sizes["y"], array.sizes["x"])
