"""The stored numbers of DataArrays as values or class codes, by their attributes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cloudmap.covariates.arrays.blocks import CHUNK, cellwise
from cloudmap.errors import InputError
from cloudmap.sources.asset import Coding
from cloudmap.sources.decode import LARGEST_CODE, to_values

_FILLS = ("_FillValue", "fill_value", "missing_value", "nodata", "nodatavals")


def decode(
    array: xr.DataArray,
    scale: float | None = None,
    offset: float | None = None,
    nodata: float | Sequence[float] = (),
    valid_range: tuple[float, float] | None = None,
) -> xr.DataArray:
    """Stored numbers as float32 values: stored × scale + offset, and NaN where missing.

    ``nodata`` and ``valid_range`` are in stored numbers. What is not given comes from the attributes
    scale_factor, add_offset, _FillValue and nodata, which every function here honours.
    """
    coding = Coding(
        _declared(array, "scale_factor", "scales") if scale is None else scale,
        _declared(array, "add_offset", "offsets") if offset is None else offset,
        (*np.ravel(nodata).tolist(), *_fills(array)),
        valid_range and (valid_range[0], valid_range[1]),
    )
    return _lazily(partial(_value_block, coding), array)


def codes(array: xr.DataArray) -> xr.DataArray:
    """Class codes as float32, NaN where missing. They are never scaled."""
    return _lazily(partial(_code_block, Coding(nodata=_fills(array))), array)


def _fills(array: xr.DataArray) -> tuple[float, ...]:
    listed = (np.array(array.attrs.get(name, ()), float) for name in _FILLS)
    return tuple(fill for fills in listed for fill in fills.ravel().tolist())


def _declared(array: xr.DataArray, shared: str, by_band: str) -> float | None:
    """Where a file's bands differ, rioxarray lists them all, and keeps the list when some are chosen."""
    if shared in array.attrs or by_band not in array.attrs:
        return array.attrs.get(shared)
    listed = dict(enumerate(np.ravel(array.attrs[by_band]).tolist(), 1))
    bands = np.ravel(array.coords["band"]).tolist() if "band" in array.coords else listed
    first, *others = {listed.get(band) for band in bands}
    if others or first is None:
        raise InputError(
            f"The bands of the array's file differ in their {by_band}. Read it with cloudmap.stack, "
            "or give cloudmap.decode a scale and an offset."
        )
    return first


def _lazily(function: Callable[[NDArray], NDArray], array: xr.DataArray) -> xr.DataArray:
    if array.chunks is None:
        array = array.chunk({dim: CHUNK for dim in ("y", "x") if dim in array.dims})
    units = {key: array.attrs[key] for key in ("units",) if key in array.attrs}
    return cellwise(function, array).assign_attrs(units)


def _value_block(coding: Coding, stored: NDArray) -> NDArray:
    return to_values(np.array(stored), coding)


def _code_block(coding: Coding, stored: NDArray) -> NDArray:
    values = _value_block(coding, stored)
    if (rounded := (values != stored) & (abs(values) >= LARGEST_CODE)).any():
        raise InputError(
            f"The array holds the code {stored[rounded][0]}, and the limit is {LARGEST_CODE:,}. "
            "Renumber the classes, or keep only the lower bits, as with quality & 0xFFFFFF."
        )
    return values
