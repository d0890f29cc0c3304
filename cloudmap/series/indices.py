"""Vegetation indices from surface reflectance, which runs from 0 to 1.

An index is NaN where a band is missing or negative, or where it would leave [−1, 1]. Dark water
and bright snow bring the denominators near zero, and one such value would ruin a pixel's fit.
"""

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError

BANDS = {"ndvi": ("red", "nir"), "evi": ("red", "nir", "blue")}
"""The bands of each index, in the order of its function's arguments."""
_BRIGHTEST = 10.0
"""Sentinel-2's saturated pixels decode to 6.5."""


def ndvi(red: NDArray, nir: NDArray) -> NDArray:
    """(NIR − red) / (NIR + red); Rouse et al. 1974.

    >>> ndvi(np.array([0.1, 0.0, -0.01]), np.array([0.3, 0.0, 0.02])).round(3)
    array([0.5, nan, nan])
    """
    return _ratio(nir - red, nir + red, np.minimum(red, nir))


def evi(red: NDArray, nir: NDArray, blue: NDArray) -> NDArray:
    """2.5 (NIR − red) / (NIR + 6 red − 7.5 blue + 1); Huete et al. 2002."""
    # NDVI is a pure ratio, but the 1 here is a reflectance.
    if any((band > _BRIGHTEST).any() for band in (red, nir, blue)):
        raise InputError(
            f"EVI needs reflectance from 0 to 1, but its bands reach {np.nanmax([red, nir, blue]):g}. "
            "Set their scale (often 0.0001), offset and nodata."
        )
    darkest = np.minimum(np.minimum(red, nir), blue)
    return _ratio(2.5 * (nir - red), nir + 6 * red - 7.5 * blue + 1, darkest)


def _ratio(numerator: NDArray, denominator: NDArray, darkest: NDArray) -> NDArray:
    with np.errstate(divide="ignore", invalid="ignore"):
        index = numerator / denominator
    return np.where((darkest >= 0) & (np.abs(numerator) <= denominator), index, np.nan)
