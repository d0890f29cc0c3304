"""Numbers and lists as they stand in a sentence or a table."""

import math
from collections.abc import Iterable

UNDEFINED = "-"


def number(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, with an exponent only for the extreme.

    >>> number(0.012345), number(12345.6), number(2.0), number(None)
    ('0.0123', '12,346', '2', '-')
    """
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if isinstance(value, int) or 10**digits - 0.5 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def fixed(value: float | None) -> str:
    """A score without a unit, to two decimals."""
    return UNDEFINED if value is None else f"{value:z.2f}"


def share(value: float | None) -> str:
    """In whole percent, which never rounds to all or nothing.

    >>> share(0.5), share(0.999), share(0.0001), share(1)
    ('50%', '>99%', '<1%', '100%')
    """
    if value is None:
        return UNDEFINED
    return "<1%" if 0 < value <= 0.005 else ">99%" if 0.995 <= value < 1 else f"{value:.0%}"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "site"), counted(2000, "site")
    ('1 site', '2,000 sites')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """
    >>> listed("abc"), listed("a"), listed("abcde", most=2)
    ('a, b and c', 'a', 'a, b and 3 more')
    """
    words = list(dict.fromkeys(names))
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def size(count: float) -> str:
    """
    >>> size(3.5e9), size(2e5)
    ('3.5 GB', '0.2 MB')
    """
    factor, unit = (1e12, "TB") if count >= 1e12 else (1e9, "GB") if count >= 1e9 else (1e6, "MB")
    return f"{float(f'{count / factor:.2g}'):g} {unit}"


def duration(seconds: float) -> str:
    """
    >>> duration(80), duration(7200)
    ('80 s', '2 h')
    """
    factor, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 90 else (1, "s")
    return f"{seconds / factor:,.0f} {unit}"
