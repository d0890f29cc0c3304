"""What the columns of a sample table seem to hold, from their names and their values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.samples.formats import TableFile, read_table
from cloudmap.samples.layout import Layout, Position
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.rows import read_rows
from cloudmap.samples.table import Table, fold

# Of a pair of columns: the names of x and of y, the surest first.
_AXES = [
    (
        r"lon(g|gitud\w*)?|lng|long?(wgs|gda|nad|etrs|dd|deg)",
        r"lat(itud\w*)?|lat(wgs|gda|nad|etrs|dd|deg)",
    ),
    (r"east(ing)?s?|rechts(wert)?|ostwert", r"north(ing)?s?|hoch(wert)?|nordwert"),
    (r"(utm|coord|point|pos)?x(coord\w*|utm)?", r"(utm|coord|point|pos)?y(coord\w*|utm)?"),
    (r"e", r"n"),
]
_SITE = r"\w*id|(site|profile?|pedon|station|plot|point|pit|core|location)(no|nr|name|code|key)?"


def words(name: str) -> list[str]:
    """
    >>> words("decimalLongitude (WGS84)")
    ['decimal', 'longitude', 'wgs']
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


@dataclass(frozen=True)
class Columns:
    table: Table
    _numbers: dict[str, NDArray | None] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [name for name in dict.fromkeys(self.table.header) if name]

    def numbers(self, name: str) -> NDArray[np.float64] | None:
        """A column as floats with NaN for missing values, or None if it has text or no value."""
        if name not in self._numbers:
            try:
                values = Numbers(self.table).read(name)
                self._numbers[name] = None if np.isnan(values).all() else values
            except InputError:
                self._numbers[name] = None
        return self._numbers[name]

    def named(self, pattern: str) -> list[str]:
        """The numeric columns that have such a word in their name."""
        return [n for n in self.names if has_word(n, pattern) and self.numbers(n) is not None]

    def coordinate_pairs(self) -> Iterator[tuple[str, str]]:
        for x, y in _AXES:
            yield from ((a, b) for a in self.named(x)[:4] for b in self.named(y)[:4] if a != b)

    def site(self, xy: NDArray) -> str | None:
        """A column named like an id whose values each have one place, and about one to a place."""
        placed = ~np.isnan(xy).any(axis=1)
        places = list(map(tuple, xy[placed].tolist()))
        for name in self.names:
            if has_word(name, _SITE) and len(self.table.matches(name)) == 1:
                ids = list(map(fold, self.table.labels(name)[placed]))
                count = len(set(ids))
                if count == len(set(zip(ids, places, strict=True))) <= 1.2 * len(set(places)):
                    return name
        return None


def read_columns(
    file: TableFile, sites: TableFile | None, wanted: Sequence[str]
) -> tuple[Columns, str | None]:
    """The table, joined to that of the sites if there is one, and the column that joins them."""
    table = _read(file, wanted)
    if sites is None:
        return Columns(table), None
    other = _read(sites, ())
    for name in filter(None, other.header):
        labels = [label for label in other.labels(name) if label]
        if (
            table.matches(name)
            and len(set(labels)) == len(labels)
            and {*labels} & {*table.labels(name)}
        ):
            return Columns(read_rows(Layout(file, Position(site=name), sites=sites), [])[0]), name
    raise InputError(
        f"{sites.address} and {file.address} share no column that lists each site once. "
        "Give the column of site ids the same name in both."
    )


def _read(file: TableFile, wanted: Sequence[str]) -> Table:
    """The header is the row that names the wanted columns and a pair of axes, if any does."""

    def count(row: list[str]) -> int:
        # A cell that holds a separator is a row that was split at the wrong one.
        short = [cell for cell in row if len(words(cell)) <= 3 and not re.search(r"[,;\t|]", cell)]
        paired = any(
            all(any(has_word(cell, axis) for cell in short) for axis in pair) for pair in _AXES[:3]
        )
        return 2 * paired + len(set(map(fold, wanted)) & set(map(fold, row)))

    return read_table(file, count)
