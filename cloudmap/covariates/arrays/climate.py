"""Monthly normals and bioclimatic variables of arrays."""

import datetime
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cloudmap.climate import bioclim as variables
from cloudmap.climate.normals import Normals, months_of_any_year
from cloudmap.covariates.arrays.blocks import layered, whole_series
from cloudmap.covariates.arrays.coding import decode
from cloudmap.errors import InputError


def monthly_normals(array: xr.DataArray, variable: str, unit: str | None = None) -> xr.DataArray:
    """The mean of each calendar month as (month, y, x), in °C or mm a month.

    ``variable`` is "tmin", "tmax" or "precipitation". The array has a dimension of dates, or one of
    twelve months from January, or of month numbers if named "month". ``unit`` defaults to its
    attribute "units", and else to °C or mm.
    """
    normals = Normals.of(variable, unit or array.attrs.get("units"))
    dim, dates = _dates(array, variable)
    normals.require_months(dates, variable)
    blocks = whole_series(dim, decode(array))
    result = layered(partial(_normals_block, normals, dates), blocks, array, "month", range(1, 13))
    return result.rename(variable).assign_attrs(units=normals.result_unit)


def bioclim(
    tmin: xr.DataArray | None = None,
    tmax: xr.DataArray | None = None,
    precipitation: xr.DataArray | None = None,
    numbers: Sequence[int] | None = None,
) -> xr.DataArray:
    """The bioclimatic variables as (layer, y, x), from bio01 to bio19: all that the inputs allow.

    Each input is as for ``monthly_normals``. A cell that lacks a month is NaN in all of them.
    """
    inputs = zip(variables.VARIABLES, (tmin, tmax, precipitation), strict=True)
    given = {name: monthly_normals(array, name) for name, array in inputs if array is not None}
    chosen = variables.choose(given, numbers)
    if not chosen:
        raise InputError("There is no variable to compute. Give tmin with tmax, or precipitation.")
    blocks, names = whole_series("month", *given.values()), list(map(variables.layer_name, chosen))
    like = next(iter(given.values()))
    return layered(partial(_bioclim_block, tuple(given), chosen), blocks, like, "layer", names)


def _dates(array: xr.DataArray, variable: str) -> tuple[str, list[datetime.date]]:
    dim = str(next((dim for dim in array.dims if dim not in ("y", "x")), ""))
    if dim and array[dim].dtype.kind == "M":
        return dim, array[dim].to_numpy().astype("datetime64[D]").tolist()
    if array.sizes.get(dim) != 12:
        raise InputError(
            f"{variable} has the sizes {dict(array.sizes)}. Give it a dimension of twelve months, "
            "or of dates, besides y and x."
        )
    months = array[dim].to_numpy().tolist()
    numbered = dim == "month" and set(months) == set(range(1, 13))
    return dim, months_of_any_year(months if numbered else range(1, 13))


def _normals_block(normals: Normals, dates: list[datetime.date], values: NDArray) -> NDArray:
    return np.stack(list(normals.year(dates, lambda order: (values[i] for i in order))))


def _bioclim_block(names: tuple[str, ...], numbers: Sequence[int], *monthly: NDArray) -> NDArray:
    return variables.bioclim(dict(zip(names, monthly, strict=True)), numbers)
