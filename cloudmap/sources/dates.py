"""Dates and months from band descriptions, file names and lists."""

import csv
import datetime
import re
from collections.abc import Sequence

from cloudmap.errors import InputError
from cloudmap.sources import files

FORMATS = (
    *(
        "%Y-%m-%d",
        "%Y_%m_%d",
        "%Y.%m.%d",
        "%Y/%m/%d",
        "%Y%m%dT",
        "A%Y%j",
        "doy%Y%j",
        "doy%Y%j000000",
    ),
    *("%Y%m%d", "%Y%m%d0000", "%Y%j", "%Y-%m", "%Y_%m", "%Y.%m", "%Y%m"),
)
"""In the order that they are tried. The year comes first, so day and month cannot be confused."""
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_FIELDS = {
    "Y": r"(?:18|19|20|21)\d\d",
    "y": r"\d\d",
    "m": "(?:0[1-9]|1[0-2])",
    "d": r"[0-3]\d",
    "j": r"[0-3]\d\d",
}
_MOST_BYTES = 4 << 20


def date_in(text: str, formats: Sequence[str] = FORMATS) -> datetime.date | None:
    """The first date in a text that has the first format to match at all.

    >>> date_in("MOD13Q1.A2022017.h12v11.061.2022034232400.tif")
    datetime.date(2022, 1, 17)
    >>> date_in("tmin_1981-2010.tif")
    """
    for form in formats:
        if found := _pattern(form).search(text):
            try:
                return datetime.datetime.strptime(found[0], form).date()
            except ValueError:  # 30 February must not pass for February under a later format
                return None
    return None


def require_format(form: str) -> str:
    fields = re.findall("%(.?)", form)
    if (
        not set(fields) <= set(_FIELDS)
        or len(set(fields)) < len(fields)
        or not {"Y", "y"} & set(fields)
    ):
        raise InputError(
            f"{form!r} is not a date format. Use a year, %Y or %y, and any of %m, %d and %j, "
            'once each, as in "%d-%m-%Y".'
        )
    return form


def _pattern(form: str) -> re.Pattern[str]:
    body = re.sub("%(.)", lambda field: _FIELDS[field[1]], re.escape(form))
    return re.compile(r"(?<!\d)" * form.startswith("%") + body + r"(?!\d)" * (form[-2] == "%"))


def months_in(names: Sequence[str]) -> list[int] | None:
    """The month of each of twelve names, if one word or number in them runs through the year.

    >>> months_in([f"wc2.1_10m_tmin_{month}.tif" for month in (1, 10, 11, 12, *range(2, 10))])[:3]
    [1, 10, 11]
    """
    words = [re.findall(r"\d+|[a-z]+", name.lower()) for name in names]
    for column in zip(*words, strict=False):
        months = [_month(word) for word in column]
        if sorted(months) == list(range(1, 13)):
            return months
    return None


def _month(word: str) -> int:
    if word.isdecimal():
        return int(word)
    return MONTHS.index(word[:3]) + 1 if word[:3] in MONTHS else 0


def read_dates(href: str, formats: Sequence[str] = FORMATS) -> list[datetime.date]:
    """One date a line, or the column "date" of a CSV file."""
    if files.size(href) > _MOST_BYTES:
        raise InputError(f"{href} is too large for a list of dates. Check the path.")
    lines = files.fetch(href).decode("utf-8-sig", "replace").replace("\0", "").splitlines()
    rows = [row for row in csv.reader(line[:10_000] for line in lines) if row]
    heading = [name.strip().lower() for name in rows[0]] if rows else []
    column = heading.index("date") if "date" in heading else 0
    dates = []
    for row in rows["date" in heading :]:
        text = "".join(row[column : column + 1])
        if (date := date_in(text, formats)) is None:
            raise InputError(
                f"{href} holds {text[:40]!r} where a date should be. Write one a line, such as "
                '2009-03-22, or head their column "date".'
            )
        dates.append(date)
    return dates
