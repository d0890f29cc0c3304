"""Changes to a source's own pixels that would be wrong after resampling.

A cloud averaged with its neighbours can no longer be masked, and the mode of fine classes need not
lie in the most common coarse class.
"""

import datetime
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.series import indices
from cloudmap.series.days import observation_days
from cloudmap.series.quality import Quality, only
from cloudmap.sources.asset import Asset, Beside
from cloudmap.sources.classes import Reclassification


@dataclass(frozen=True)
class Masked:
    """Keeps the pixels that a mosaic of quality codes passes."""

    companions: tuple[Asset, ...]
    quality: Quality

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        return self.quality.apply(values, beside(self.companions, True))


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
        return getattr(indices, self.name)(*bands)


@dataclass(frozen=True)
class Observed:
    """Replaces each valid value by the day it was observed, from a mosaic of days of the year."""

    companions: tuple[Asset, ...]
    date: datetime.date

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        days = observation_days(beside(self.companions, False), self.date)
        return only(days, ~np.isnan(values))


@dataclass(frozen=True)
class Reclassified:
    table: Reclassification
    subject: str
    companions = ()

    def apply(self, values: NDArray, beside: Beside) -> NDArray:
        return self.table.apply(values, self.subject)
