"""Time as days since 1 January 2000, and each pixel's own day of observation in a composite."""

import calendar
import datetime
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

YEAR = 365.25
EPOCH = np.datetime64("2000-01-01")
LEAD = 32
"""Days by which an observation may precede its composite's date, which may be the period's end."""
BATCH = 8
"""Dates that join running sums at once, so that those cross the memory bus an eighth as often."""

Image = NDArray[np.float32]


def day_numbers(times: NDArray | Sequence[datetime.date]) -> NDArray[np.float64]:
    """Days since the epoch.

    >>> day_numbers([datetime.date(2001, 1, 1)])
    array([366.])
    """
    return (np.asarray(times, "datetime64[s]") - EPOCH) / np.timedelta64(1, "D")


def observation_days(day_of_year: NDArray, date: datetime.date) -> Image:
    """The days since the epoch that a composite's day-of-year layer stands for; NaN outside 1 to 366.

    Each is the first such day from ``LEAD`` days before the composite's date, so that small numbers
    in late December belong to the next year.

    >>> observation_days(np.array([360, 2, -1]), datetime.date(2000, 12, 18))
    array([359., 367.,  nan], dtype=float32)
    """
    earliest = date - datetime.timedelta(LEAD)
    first = np.float32(day_numbers([datetime.date(earliest.year, 1, 1)])[0] - 1)
    length = np.float32(365 + calendar.isleap(earliest.year))
    wrapped = day_of_year < earliest.timetuple().tm_yday
    days = day_of_year.astype(np.float32) + first + wrapped * length
    return np.where((day_of_year >= 1) & (day_of_year <= 366), days, np.float32(np.nan))


def counted_once(composites: Iterable[tuple[Image, Image]]) -> Iterator[tuple[Image, Image]]:
    """Composites in order, as (values, days), with NaN for the day of an observation seen before.

    The last 16-day period of a year overlaps the first of the next, and both may pick the same
    observation. It is the same if day and value are: two satellites on one day count as two.
    """
    recent: list[tuple[Image, Image, float]] = []
    for values, days in composites:
        first, last = np.fmin.reduce(days, axis=None), np.fmax.reduce(days, axis=None)
        if not np.isnan(first):
            recent = [earlier for earlier in recent if earlier[2] >= first]
            for seen_values, seen_days, _ in recent:
                repeated = (days == seen_days) & (values == seen_values)
                days = np.where(repeated, np.float32(np.nan), days)
            recent.append((values, days, last))
        yield values, days
