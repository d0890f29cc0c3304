"""Ranges of dates, fixed or rolling."""

import calendar
import datetime
import re
from dataclasses import dataclass

from cloudmap.errors import InputError

_ROLLING = re.compile(r"last (\d+) (day|month|year)s?")
_MOMENT = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ]\d\d:[\d:.]+(?:Z|[+-]00:00)?)?)?)?")


@dataclass(frozen=True)
class Period:
    """Whole days, both ends included."""

    first: datetime.date = datetime.date.min
    last: datetime.date = datetime.date.max

    @classmethod
    def parse(cls, text: str | None, today: datetime.date | None = None) -> "Period":
        """A year, month or day; two of them around a slash, ".." being open; or "last 3 years".

        >>> print(Period.parse("2009/2012-02"))
        2009-01-01/2012-02-29
        >>> print(Period.parse("last 18 months", datetime.date(2020, 8, 31)))
        2019-03-01/2020-08-31
        """
        if text is None:
            return cls()
        try:
            if rolling := _ROLLING.fullmatch(text.strip().lower()):
                today = today or datetime.datetime.now(datetime.UTC).date()
                before = _before(today, int(rolling[1]), rolling[2])
                period = cls(before + datetime.timedelta(1), today)
            else:
                start, end = text.split("/") if "/" in text else (text, text)
                period = cls(cls._spanned(start).first, cls._spanned(end).last)
        except (ValueError, OverflowError):
            raise InputError(
                f'{text!r} is not a period. Write it like "2009", "2009-03/2012-02", '
                '"2015-06-01/.." or "last 3 years".'
            ) from None
        if period.first > period.last:
            raise InputError(
                f"The period {text!r} ends before it starts. Put the earlier date first."
            )
        return period

    @classmethod
    def _spanned(cls, text: str) -> "Period":
        if text.strip() == "..":
            return cls()
        match = _MOMENT.fullmatch(text.strip())
        if match is None:
            raise ValueError(text)
        year, last_month = int(match[1]), int(match[2] or 12)
        last_day = int(match[3] or calendar.monthrange(year, last_month)[1])
        first = datetime.date(year, int(match[2] or 1), int(match[3] or 1))
        return cls(first, datetime.date(year, last_month, last_day))

    def __str__(self) -> str:
        ends = (self.first, datetime.date.min), (self.last, datetime.date.max)
        return "/".join(".." if end == open_end else end.isoformat() for end, open_end in ends)

    def __contains__(self, date: datetime.date) -> bool:
        return self.first <= date <= self.last

    def __and__(self, other: "Period") -> "Period":
        return Period(max(self.first, other.first), min(self.last, other.last))

    def __bool__(self) -> bool:
        return self.first <= self.last


def _before(date: datetime.date, count: int, unit: str) -> datetime.date:
    if unit == "day":
        return date - datetime.timedelta(count)
    year, month = divmod(
        date.year * 12 + date.month - 1 - count * (12 if unit == "year" else 1), 12
    )
    return datetime.date(year, month + 1, min(date.day, calendar.monthrange(year, month + 1)[1]))
