"""A table of cells as its file holds them, with each row's number in that file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest

Cell = str | float
"""Text as typed, "" for an empty cell, or a number where the format stores one."""

MOST_ROWS = 1_000_000


def fold(name: str) -> str:
    """The form in which names are compared: any letter case, any spacing."""
    return " ".join(name.split()).casefold()


def text(cell: Cell) -> str:
    """A cell as a label, so that the number 7 and the text "7" name the same site."""
    return cell if isinstance(cell, str) else f"{cell:.15g}"


@dataclass(frozen=True)
class Table:
    """``cells`` is (row, column). A vector file adds its points' x and y, and their CRS."""

    address: str
    header: tuple[str, ...]
    cells: NDArray[np.object_]
    rows: NDArray[np.int64]
    points: NDArray[np.float64] | None = None
    crs: str | None = None

    @classmethod
    def of(
        cls, address: str, header: Sequence[str], rows: Iterable[tuple[int, Sequence[Cell]]]
    ) -> "Table":
        """From numbered rows under a header. Empty rows and repeats of the header are passed over."""
        width, numbers = len(header), []
        kept: list[list[Cell]] = []
        for number, row in rows:
            filled = len(row) - row.count("")
            if filled == 0 or list(row[:width]) == list(header):
                continue
            if any(cell != "" for cell in row[width:]):
                raise InputError(
                    f"{address}, row {number}, has {len(row)} cells under a header of {width}. "
                    "Put quotes around any value that holds the separator, such as a decimal comma."
                )
            if len(kept) == MOST_ROWS:
                raise InputError(
                    f"{address} has more than {MOST_ROWS:,} rows. Keep only those to be mapped."
                )
            numbers.append(number)
            kept.append([*row[:width], *[""] * (width - len(row))])
        if not kept:
            raise InputError(f"{address} has no rows of data. Check that it is the right file.")
        return cls(address, tuple(header), np.array(kept, dtype=object), np.array(numbers))

    def __len__(self) -> int:
        return len(self.rows)

    def matches(self, name: str) -> list[int]:
        """The columns of that exact name, or failing that, of that name in another case."""
        exact = [i for i, own in enumerate(self.header) if own == name]
        return exact or [i for i, own in enumerate(self.header) if fold(own) == fold(name)]

    def index(self, name: str) -> int:
        found = self.matches(name)
        if not found:
            raise InputError(
                f"{self.address} has no column {name!r}. {suggest(name, filter(None, self.header))}"
            )
        if any((self.cells[:, i] != self.cells[:, found[0]]).any() for i in found[1:]):
            raise InputError(
                f"{self.address} has {len(found)} columns named {name!r}. Rename all but one."
            )
        return found[0]

    def column(self, name: str) -> NDArray[np.object_]:
        return self.cells[:, self.index(name)]

    def labels(self, name: str) -> NDArray[np.object_]:
        return np.array([text(cell) for cell in self.column(name)], dtype=object)

    def take(self, positions: NDArray) -> "Table":
        points = None if self.points is None else self.points[positions]
        return replace(self, cells=self.cells[positions], rows=self.rows[positions], points=points)

    def refuse(self, position: int, name: str, fault: str) -> NoReturn:
        """Fail over one cell. ``fault`` continues the sentence that its value starts."""
        value = text(self.column(name)[position])[:60]
        raise InputError(
            f"{self.address}, row {self.rows[position]}, column {name!r}: {value!r} {fault}"
        )
