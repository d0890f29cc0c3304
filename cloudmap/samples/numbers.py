"""Numbers as people type them: either decimal mark, grouped digits, and words for "missing"."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cloudmap.samples.table import Cell, Table, fold, text

Mark = Literal[".", ","]

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "–", "—", ".", "?"]
)
_GROUPING = " \u00a0\u202f\u2009'’"
_SPELLING = {
    mark: re.compile(
        rf"[+-]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def readings(word: str) -> dict[str, float]:
    """The value of a word under each decimal mark that can spell it.

    >>> readings("1,5"), readings("1,500"), readings("1.234,5")
    ({',': 1.5}, {'.': 1500.0, ',': 1.5}, {',': 1234.5})
    """
    word = word.replace("−", "-")
    return {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", word).replace(",", "."))
        for mark, spelling in _SPELLING.items()
        if spelling.fullmatch(word)
    }


def _values(cell: Cell) -> Collection[float]:
    return readings(cell).values() if isinstance(cell, str) else (cell,)


def comparable(cell: Cell) -> str:
    """A form in which 1, "1" and "1,0" are equal, as are "A" and "a"."""
    values = set(_values(cell))
    return text(values.pop()) if len(values) == 1 else fold(text(cell))


def among(values: NDArray, codes: Iterable[float]) -> NDArray[np.bool_]:
    """Which values are one of the codes, even after float32 has turned -999.9 into -999.900024."""
    found = np.zeros(len(values), bool)
    for code in codes:
        low, high = sorted((code * (1 - 1e-7), code * (1 + 1e-7)))
        found |= (low <= values) & (values <= high)
    return found


def _marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    options = (readings(cell.lstrip("<>≤≥= ")) for cell in set(cells) if isinstance(cell, str))
    return {mark for option in options if len(option) == 1 for mark in option}


@dataclass(frozen=True)
class Numbers:
    """Reads the numbers of one table. ``missing`` holds the job's own codes for a missing value."""

    table: Table
    decimal: Mark | None = None
    missing: tuple[Cell, ...] = ()

    def read(self, name: str, cells: NDArray[np.object_] | None = None) -> NDArray[np.float64]:
        """A column, or ``cells`` taken from it, as floats with NaN for missing values."""
        cells = self.table.column(name) if cells is None else cells
        marks = {self.decimal} if self.decimal else _marks(cells)
        values: dict[Cell, float] = {}
        for position, cell in enumerate(cells):
            if cell not in values:
                values[cell] = self._value(cell, marks, position, name)
        out = np.array([values[cell] for cell in cells], dtype=float)
        if np.isinf(out).any():
            self.table.refuse(
                int(np.isinf(out).argmax()), name, "is not finite. Correct it or leave it empty."
            )
        return np.where(among(out, self._codes), np.nan, out)

    def is_missing(self, cell: Cell) -> bool:
        return isinstance(cell, str) and fold(cell) in self._words

    def is_code(self, cell: Cell) -> bool:
        """Whether a cell is a number that the job lists as missing, however either spells it."""
        return not self._codes.isdisjoint(_values(cell))

    def keeping_zero(self) -> "Numbers":
        return replace(self, missing=tuple(code for code in self.missing if 0 not in _values(code)))

    @cached_property
    def _codes(self) -> frozenset[float]:
        return frozenset(value for code in self.missing for value in _values(code))

    @cached_property
    def _words(self) -> frozenset[str]:
        return MISSING | {fold(code) for code in self.missing if isinstance(code, str)}

    @cached_property
    def _table_marks(self) -> set[str]:
        return _marks(self.table.cells[:1000].ravel())

    def _value(self, cell: Cell, marks: set, position: int, name: str) -> float:
        if not isinstance(cell, str):
            return cell
        if self.is_missing(cell):
            return np.nan
        options = readings(cell)
        if not options:
            self.table.refuse(
                position, name, "is not a number. Correct it, or list it in samples.missing."
            )
        if len(set(options.values())) == 1:
            return next(iter(options.values()))
        # Such as 1,234. Its own column decides; the rest of the table only vouches for a decimal.
        own = "." if "." in cell else ","
        if len(marks) == 1:
            return options[next(iter(marks))]
        if not marks and (
            self._table_marks == {own} or (own == "." and self._table_marks != {","})
        ):
            return options[own]
        self.table.refuse(
            position,
            name,
            f'could be {options["."]:g} or {options[","]:g}. Set samples.decimal to "." or ",".',
        )
