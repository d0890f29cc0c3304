"""Changes to a source's own pixels that would be wrong after resampling.

A cloud averaged with its neighbours can no longer be masked, and the mode of fine classes need not
lie in the most common coarse class.
"""

import datetime
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.series import indices
from cloudmap.series.days import observation_days
from cloudmap.series.quality import Quality
from cloudmap.sources.asset import Asset, Beside
from cloudmap.sources.classes import Reclassification

_BRIGHTEST = 10.0
"""Sentinel-2's saturated pixels decode to 6.5."""


@dataclass(frozen=True)
class Masked:
    """Keeps the pixels that a mosaic of quality codes passes."""

    companions: tuple[Asset, ...]
    quality: Quality

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        return _only(values, self.quality.passes(beside(self.companions, True)))


@dataclass(frozen=True)
class Index:
    """Turns the red band into a vegetation index, with a mosaic for each of its other bands."""

    name: str
    bands: tuple[tuple[Asset, ...], ...]

    @property
    def companions(self) -> tuple[Asset, ...]:
        return sum(self.bands, ())

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        bands = [values, *(beside(assets, False) for assets in self.bands)]
        # NDVI is a pure ratio, but the constant in EVI's denominator is a reflectance.
        if self.name == "evi" and any((band > _BRIGHTEST).any() for band in bands):
            raise InputError(
                f"EVI needs reflectance from 0 to 1, but the bands of {self.companions[0].file.address} "
                f"reach {np.nanmax(bands):g}. Set scale (often 0.0001), offset and nodata."
            )
        return getattr(indices, self.name)(*bands)


@dataclass(frozen=True)
class Observed:
    """Replaces each valid value by the day it was observed, from a mosaic of days of the year."""

    companions: tuple[Asset, ...]
    date: datetime.date

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        days = observation_days(beside(self.companions, False), self.date)
        return _only(days, ~np.isnan(values))


@dataclass(frozen=True)
class Reclassified:
    table: Reclassification
    subject: str
    companions: tuple[Asset, ...] = ()

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        return self.table.apply(values, self.subject)


def _only(values: NDArray, kept: NDArray[np.bool_]) -> NDArray:
    # Multiplying by 1 or NaN has no branch to mispredict along the edges of clouds.
    with np.errstate(invalid="ignore"):
        values *= np.divide(kept, kept, dtype=np.float32)
    return values
