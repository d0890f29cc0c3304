"""The 19 bioclimatic variables of Hijmans et al. 2005, as R's dismo defines them.

T is (tmin + tmax)/2 in °C and P is in mm. A quarter is any three months in a row, December to
January included; on a tie the one that starts earliest in the year counts. Standard deviations
divide by n − 1.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError

VARIABLES = ("tmin", "tmax", "precipitation")
UNITS = {
    **dict.fromkeys((1, 2, 5, 6, 7, 8, 9, 10, 11), "°C"),
    **dict.fromkeys((12, 13, 14, 16, 17, 18, 19), "mm"),
    3: "%",
    4: "0.01 °C",
    15: "%",
}
_NEEDS = {
    **dict.fromkeys((1, 2, 3, 4, 5, 6, 7, 10, 11), VARIABLES[:2]),
    **dict.fromkeys((12, 13, 14, 15, 16, 17), VARIABLES[2:]),
    **dict.fromkeys((8, 9, 18, 19), VARIABLES),
}
_BLOCK = 4096


def layer_name(number: int) -> str:
    return f"bio{number:02}"


def choose(given: Collection[str], wanted: Sequence[int] | None = None) -> tuple[int, ...]:
    """The wanted variables' numbers, or else all that the given monthly variables allow.

    >>> choose(["precipitation"])
    (12, 13, 14, 15, 16, 17)
    """
    if wanted is None:
        return tuple(n for n in sorted(_NEEDS) if set(_NEEDS[n]) <= set(given))
    for number in wanted:
        if number not in _NEEDS:
            raise InputError(f"There is no bioclimatic variable {number}. They run from 1 to 19.")
        if absent := [name for name in _NEEDS[number] if name not in given]:
            raise InputError(f"BIO{number} needs monthly {' and '.join(absent)}. Add that source.")
    return tuple(sorted(set(wanted)))


def bioclim(monthly: Mapping[str, NDArray], numbers: Sequence[int]) -> NDArray[np.float32]:
    """The numbered variables as (variable, ...), from (12, ...) arrays that start in January.

    One missing month in any input makes all of them NaN.
    """
    if "tmin" in monthly and "tmax" in monthly:
        _require_ordered(monthly["tmin"], monthly["tmax"])
    shape = next(iter(monthly.values())).shape[1:]
    flat = {name: values.reshape(12, -1) for name, values in monthly.items()}
    out = np.empty((len(numbers), int(np.prod(shape))), np.float32)
    for start in range(0, out.shape[1], _BLOCK):
        part = out[:, start : start + _BLOCK]
        inputs = [
            flat[name][:, start : start + _BLOCK].astype(np.float64)
            if name in flat
            else np.zeros((12, part.shape[1]))
            for name in VARIABLES
        ]
        every = _all_variables(*inputs)
        part[:] = [every[number] for number in numbers]
        part[:, np.isnan(every[1] + every[12])] = np.nan
    return out.reshape(-1, *shape)


def _require_ordered(tmin: NDArray, tmax: NDArray) -> None:
    """Refuse minima well above the maxima; interpolated products do cross by a little."""
    if (tmin > tmax + 3).any():
        raise InputError(
            f"tmin is up to {np.nanmax(tmin - tmax):.1f} °C above tmax. "
            "Check that they are not swapped, and that their units and months agree."
        )


def _all_variables(tmin: NDArray, tmax: NDArray, rain: NDArray) -> dict[int, NDArray]:
    mean = (tmin + tmax) / 2
    warmth, wetness = _quarters(mean) / 3, _quarters(rain)
    cells = np.arange(mean.shape[1])
    diurnal, hottest, coldest = (tmax - tmin).mean(axis=0), tmax.max(axis=0), tmin.min(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        isothermality = 100 * diurnal / (hottest - coldest)
    return {
        1: mean.mean(axis=0),
        2: diurnal,
        3: isothermality,
        4: 100 * mean.std(axis=0, ddof=1),
        5: hottest,
        6: coldest,
        7: hottest - coldest,
        8: warmth[wetness.argmax(axis=0), cells],
        9: warmth[wetness.argmin(axis=0), cells],
        10: warmth.max(axis=0),
        11: warmth.min(axis=0),
        12: rain.sum(axis=0),
        13: rain.max(axis=0),
        14: rain.min(axis=0),
        15: 100 * rain.std(axis=0, ddof=1) / (1 + rain.mean(axis=0)),
        16: wetness.max(axis=0),
        17: wetness.min(axis=0),
        18: wetness[warmth.argmax(axis=0), cells],
        19: wetness[warmth.argmin(axis=0), cells],
    }


def _quarters(months: NDArray) -> NDArray:
    """The sum of each month and the two after it."""
    wrapped = np.concatenate([months, months[:2]])
    return wrapped[:-2] + wrapped[1:-1] + wrapped[2:]
