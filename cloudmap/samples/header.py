"""Find a table's header among its first rows, under whatever title stands above it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from cloudmap.errors import InputError
from cloudmap.samples.table import Cell, Table, fold, text

HEADER_WITHIN = 100

Rows = Iterator[tuple[int, list[Cell]]]
"""Each row's number in its file, and its cells."""
Expected = Sequence[str] | Callable[[list[str]], int]
"""The names that a header should hold, or a function that counts those of a row."""


@dataclass(frozen=True)
class Reading:
    """One way to read a file, with its likeliest header and how many expected names that has."""

    found: int
    header: list[str]
    body: Iterable[tuple[int, list[Cell]]]

    @classmethod
    def of(cls, rows: Rows, expected: Expected) -> "Reading":
        head: list[tuple[int, list[Cell]]] = []
        best = cls(0, [], [])
        try:
            head.extend(itertools.islice(rows, HEADER_WITHIN))
        except InputError as error:  # it may only be the wrong separator; if not, it recurs later
            rows = _failing(error)
        for position, (_, row) in enumerate(head):
            header = [text(cell) for cell in row]
            body = itertools.chain(head[position + 1 :], rows)
            best = max(best, cls(_count(header, expected), header, body), key=cls.merit)
        return best

    def merit(self) -> tuple[int, int]:
        # Of rows that name as many expected columns, the first is the header, not the widest.
        return self.found, 0 if self.found else len(set(self.header) - {""})


def _count(header: list[str], expected: Expected) -> int:
    if callable(expected):
        return expected(header)
    return len(set(map(fold, expected)) & set(map(fold, header)))


def best_table(address: str, readings: Iterable[Reading]) -> Table:
    best = max(readings, key=Reading.merit)
    if not any(best.header):
        raise InputError(f"{address} has no header row. Check that it is the right file.")
    return Table.of(address, best.header, best.body)


def _failing(error: InputError) -> Rows:
    yield from ()
    raise error
