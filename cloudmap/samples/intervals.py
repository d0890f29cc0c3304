"""The depths of each row: two columns of numbers, or one of text such as "0-5"."""

import re

import numpy as np
from numpy.typing import NDArray

from cloudmap.samples.layout import Depth, Layering
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.table import Cell, text

HIGHEST, DEEPEST = -99, 1e5
"""Centimetres beyond which a number is no depth of soil."""

_NUMBER = r"(-?\d+(?:[.,]\d+)?)"
_INTERVAL = re.compile(
    rf"{_NUMBER}\s*(?:cm)?\s*(?:[-–—_]|to)\s*{_NUMBER}\s*\+?\s*(?:cm)?", re.IGNORECASE | re.ASCII
)


def parse_depth(words: str) -> Depth | None:
    """
    >>> parse_depth("0-5"), parse_depth("2,5 to 10 cm"), parse_depth("deep")
    (Depth(top=0.0, bottom=5.0), Depth(top=2.5, bottom=10.0), None)
    """
    match = _INTERVAL.fullmatch(" ".join(words.split()))
    return Depth(*(float(part.replace(",", ".")) for part in match.groups())) if match else None


def read_intervals(numbers: Numbers, layering: Layering) -> NDArray[np.float64]:
    """(row, 2) tops and bottoms in centimetres, NaN where missing."""
    # Zero may stand for a missing lab value, but as a depth it is the surface.
    numbers = numbers.keeping_zero()
    if layering.interval:
        column, known = layering.interval, dict[Cell, Depth]()
        for position, cell in enumerate(cells := numbers.table.column(column)):
            if cell not in known:
                known[cell] = _interval(numbers, column, position, cell)
        depths = np.array([known[cell] for cell in cells])
    else:
        assert layering.top
        assert layering.bottom
        column = layering.top
        depths = np.column_stack([numbers.read(layering.top), numbers.read(layering.bottom)])
    # Depths converted from float32 metres arrive as 89.999998, which would overlap 90.
    depths = depths.round(3)
    if (inverted := depths[:, 0] > depths[:, 1]).any():
        numbers.table.refuse(
            int(inverted.argmax()),
            column,
            "puts the top below the bottom. Give both in centimetres, positive downwards.",
        )
    if (absurd := (depths[:, 0] <= HIGHEST) | (depths[:, 1] > DEEPEST)).any():
        numbers.table.refuse(
            int(absurd.argmax()),
            column,
            "is no depth of soil. Correct the row, or list the code in samples.missing.",
        )
    return depths


def _interval(numbers: Numbers, column: str, position: int, cell: Cell) -> Depth:
    if numbers.is_missing(cell) or numbers.is_code(cell):
        return Depth(np.nan, np.nan)
    return parse_depth(text(cell)) or numbers.table.refuse(
        position,
        column,
        'is not a depth such as "0-5". If a spreadsheet turned it into a date, retype it as text.',
    )
