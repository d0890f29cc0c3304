"""Indices, masks, harmonics and principal components of (time, y, x) arrays."""

from collections.abc import Mapping, Sequence
from functools import partial

import dask
import dask.array
import xarray as xr
from numpy.typing import NDArray

from cloudmap.covariates.arrays.blocks import cellwise, layered, whole_series
from cloudmap.covariates.arrays.coding import codes, decode
from cloudmap.errors import InputError
from cloudmap.series import indices
from cloudmap.series.components import Basis, Scatter, require_components
from cloudmap.series.days import day_numbers, observation_days
from cloudmap.series.harmonics import Harmonics
from cloudmap.series.quality import Quality

_SUBJECT = "The series"
_POOLED_TOGETHER = 16


def ndvi(red: xr.DataArray, nir: xr.DataArray) -> xr.DataArray:
    """(NIR − red)/(NIR + red). NaN where a band is missing or negative, or both are 0."""
    return cellwise(indices.ndvi, decode(red), decode(nir)).rename("ndvi")


def evi(red: xr.DataArray, nir: xr.DataArray, blue: xr.DataArray) -> xr.DataArray:
    """The enhanced vegetation index, from reflectance of 0 to 1. NaN outside [−1, 1]."""
    return cellwise(indices.evi, decode(red), decode(nir), decode(blue)).rename("evi")


def mask_quality(
    values: xr.DataArray,
    quality: xr.DataArray,
    keep: Sequence[int] = (),
    drop: Sequence[int] = (),
    bits: Mapping[str, Sequence[int]] | None = None,
) -> xr.DataArray:
    """The values whose quality code is in ``keep``, is not in ``drop``, and has the right ``bits``.

    ``bits={"0-1": [0, 1], "10": [0]}`` says what each field may hold. Unknown quality does not pass.
    """
    masked = cellwise(Quality.of(keep, drop, bits).apply, decode(values), codes(quality))
    return masked.rename(values.name)


def harmonics(
    series: xr.DataArray,
    order: int = 1,
    trend: bool = True,
    day_of_year: xr.DataArray | None = None,
) -> xr.DataArray:
    """Each cell's harmonic regression on time, as (layer, y, x).

    The layers are mean, trend (per year), cos1, sin1, ..., amplitude1, phase1 (radians from
    1 January), ... and the residual variance. NaN is a gap; an ill-posed cell is NaN throughout.
    ``day_of_year`` gives each pixel of each composite its own day.
    """
    model, arrays = Harmonics(order, trend), [_in_order(series)]
    times = arrays[0]["time"].to_numpy()
    model.require_enough(day_numbers(times), _SUBJECT)
    if day_of_year is not None:
        arrays.append(_in_order(day_of_year))
    blocks = whole_series("time", *arrays)
    return layered(partial(_fit_block, model, times), blocks, series, "layer", model.names)


def principal_components(series: xr.DataArray, components: int = 3) -> xr.DataArray:
    """Each cell's scores on the leading components over time, as (layer, y, x): pc1, pc2, ...

    Gaps are bridged linearly in time. The components are fitted on every cell with three valid
    dates or more, so any score needs a pass over the whole array. The lazy coordinate ``explained``
    is each component's share of the variance.
    """
    series = _in_order(series)
    times = day_numbers(series["time"].to_numpy())
    require_components(components, len(times), _SUBJECT)
    (values,) = whole_series("time", series)
    later = partial(dask.delayed, pure=True)
    parts = [later(Scatter.of)(times, block) for block in values.to_delayed().ravel()]
    while len(parts) > 1:
        starts = range(0, len(parts), _POOLED_TOGETHER)
        parts = [later(Scatter.pooled)(parts[i : i + _POOLED_TOGETHER]) for i in starts]
    basis = later(Basis.fit)(parts[0], components, _SUBJECT)
    names = [f"pc{number + 1}" for number in range(components)]
    scores = layered(partial(_score_block, times), [values, basis], series, "layer", names)
    explained = dask.array.from_delayed(basis.explained, (components,), float)
    return scores.assign_coords(explained=("layer", explained))


def _in_order(series: xr.DataArray) -> xr.DataArray:
    time = series.coords.get("time")
    if time is None or time.ndim != 1 or time.dtype.kind != "M" or time.isnull().any():
        raise InputError(
            "The series needs a dimension 'time' with a date for each image. "
            "Set one with rename and assign_coords(time=...)."
        )
    series = decode(series)
    return series if time.to_index().is_monotonic_increasing else series.sortby("time")


def _fit_block(
    model: Harmonics, times: NDArray, values: NDArray, day_of_year: NDArray | None = None
) -> NDArray:
    dates = times.astype("datetime64[D]").tolist()
    days = None if day_of_year is None else map(observation_days, day_of_year, dates)
    return model.fit(day_numbers(times), values, days)


def _score_block(times: NDArray, values: NDArray, basis: Basis) -> NDArray:
    return basis.scores(times, values)
