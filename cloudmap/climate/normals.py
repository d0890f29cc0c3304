"""Monthly normals in °C and mm, from other units and from many years."""

import calendar
import datetime
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.climate.bioclim import VARIABLES
from cloudmap.errors import InputError, suggest


@dataclass(frozen=True)
class Unit:
    """value × scale + offset is in °C or mm; for a ``daily`` rate, in mm a day."""

    scale: float = 1.0
    offset: float = 0.0
    daily: bool = False


_TEMPERATURE = {"C": Unit(), "K": Unit(offset=-273.15), "F": Unit(5 / 9, -160 / 9)}
_PRECIPITATION = {
    "mm": Unit(),
    "m": Unit(1000),
    "in": Unit(25.4),
    "mm/day": Unit(daily=True),
    "m/day": Unit(1000, daily=True),
    "kg m-2 s-1": Unit(86400, daily=True),
}
_SPELLINGS = {
    **dict.fromkeys(("°c", "degc", "deg c", "celsius", "degrees celsius", "degree_celsius"), "C"),
    **dict.fromkeys(("°f", "degf", "fahrenheit"), "F"),
    **dict.fromkeys(("mm/month", "mm month-1", "kg m-2", "kg m-2 month-1"), "mm"),
    **dict.fromkeys(("mm/d", "mm d-1", "mm day-1", "kg m-2 day-1"), "mm/day"),
    **dict.fromkeys(("kg/m2/s", "mm/s"), "kg m-2 s-1"),
    "kelvin": "K",
}
_PLAUSIBLE = {"°C": (-95.0, 65.0), "mm": (-1.0, 12_000.0)}
"""A little beyond the world's records for a month."""


@dataclass(frozen=True)
class Normals:
    """How one of tmin, tmax and precipitation becomes monthly normals. ``unit`` is its source's."""

    variable: str
    unit: Unit

    @classmethod
    def of(cls, variable: str, unit: str | None) -> "Normals":
        """With no unit, values are in °C, or in mm a month."""
        if variable not in VARIABLES:
            raise InputError(
                f"{variable!r} is not a monthly variable. {suggest(variable, VARIABLES)}"
            )
        known = _PRECIPITATION if variable == "precipitation" else _TEMPERATURE
        name = _SPELLINGS.get(unit.casefold(), unit) if unit else next(iter(known))
        if name not in known:
            raise InputError(
                f"{unit!r} is not a known unit of {variable}. Set unit. {suggest(name, known)}"
            )
        return cls(variable, known[name])

    @property
    def result_unit(self) -> str:
        return "mm" if self.variable == "precipitation" else "°C"

    def require_months(self, dates: Sequence[datetime.date], subject: str) -> None:
        if absent := sorted(set(range(1, 13)) - {date.month for date in dates}):
            names = ", ".join(calendar.month_name[month] for month in absent)
            raise InputError(f"{subject} has no image for {names}. Give every month of the year.")
        total = self.variable == "precipitation" and not self.unit.daily
        if total and len({(date.year, date.month) for date in dates}) < len(dates):
            raise InputError(
                f"{subject} has several dates in one month, but its unit is a month's total. "
                'Give one image a month, or a rate such as unit = "mm/day".'
            )

    def year(
        self, dates: Sequence[datetime.date], read: Callable[[list[int]], Iterable[NDArray]]
    ) -> Iterator[NDArray[np.float32]]:
        """The normals from dates of all twelve months. ``read`` streams those at some positions."""
        order = sorted(range(len(dates)), key=lambda i: dates[i].month)
        images = zip((dates[i] for i in order), read(order), strict=True)
        for _, own in itertools.groupby(images, lambda dated: dated[0].month):
            yield self.month(own)

    def month(self, images: Iterable[tuple[datetime.date, NDArray]]) -> NDArray[np.float32]:
        """The normal of one calendar month: in each cell, the mean of the dates that have a value."""
        total, count = np.zeros(1), np.zeros(1, np.int32)
        for date, image in images:
            days = calendar.monthrange(date.year, date.month)[1] if self.unit.daily else 1
            valid = ~np.isnan(image)
            total = total + np.where(valid, image, 0) * np.float64(self.unit.scale * days)
            count = count + valid
        with np.errstate(invalid="ignore"):
            normal = np.asarray(total / count + self.unit.offset, np.float32)
        self._require_plausible(normal)
        return normal

    def _require_plausible(self, normal: NDArray) -> None:
        low, high = _PLAUSIBLE[self.result_unit]
        wrong = (normal < low) | (normal > high)
        if wrong.any():
            raise InputError(
                f"Monthly {self.variable} comes to {normal[wrong][0]:g} {self.result_unit}, which no "
                "climate reaches. Check its unit, scale, offset and nodata."
            )


def months_of_any_year(months: Iterable[int]) -> list[datetime.date]:
    """Dates for normals, which belong to no year. February has 28 days."""
    return [datetime.date(2001, month, 1) for month in months]
