"""Find the bands among a table's columns, and read them."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.table import Table, fold
from cloudmap.soil.spectra import LEAST_BANDS, Unit

_BAND = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?(?:e[+-]?\d\d?)?)(\D*(?:-1)?\D*)")
_UNITS: dict[Unit, str] = {"cm-1": r"cm|wavenumber|\bwn\b", "um": r"\b[uμ]m\b", "nm": r"\bnm\b"}


def band_columns(table: Table) -> tuple[dict[int, float], Unit | None]:
    """The position and number of each band, and their unit if their names give it.

    Bands are the most columns that are named alike but for a number: 350, X350 or "350 nm".
    """
    kinds: dict[str, dict[int, float]] = {}
    for position, name in enumerate(table.header):
        if (match := _BAND.fullmatch(fold(name))) and (number := float(match[2].replace(",", "."))):
            kinds.setdefault(f"{match[1]} {match[3]}".replace("_", " "), {})[position] = number
    affixes, bands = max(kinds.items(), key=lambda kind: len(kind[1]), default=("", {}))
    if len(bands) < LEAST_BANDS:
        raise InputError(
            f"{table.address} has fewer than {LEAST_BANDS} bands. Give each sample a row, and each band a "
            "column that is named by its wavelength or wavenumber, such as 350, X350 or 350nm."
        )
    if len(set(bands.values())) < len(bands):
        raise InputError(
            f"{table.address} has two columns for one band. Give each instrument a file."
        )
    return bands, next(
        (unit for unit, pattern in _UNITS.items() if re.search(pattern, affixes)), None
    )


def without_columns(table: Table, positions: dict[int, float]) -> Table:
    kept = [i for i in range(len(table.header)) if i not in positions]
    return replace(table, header=tuple(table.header[i] for i in kept), cells=table.cells[:, kept])


def read_bands(numbers: Numbers, bands: dict[int, float]) -> tuple[NDArray, NDArray]:
    """The (band,) numbers and (row, band) values. A band or a row may be empty, but only wholly."""
    table, positions = numbers.table, np.array(list(bands))
    values = np.column_stack([_column(numbers, position) for position in positions])
    used = ~np.isnan(values).all(axis=0)
    if used.sum() < LEAST_BANDS:
        raise InputError(
            f"{table.address} has values in fewer than {LEAST_BANDS} bands. Check the file."
        )
    gaps = np.isnan(values[:, used])
    for row, band in np.argwhere(gaps & ~gaps.all(axis=1, keepdims=True))[:1]:
        table.refuse(
            row,
            table.header[positions[used][band]],
            "leaves a gap in the spectrum. Fill it, or remove the band or the row.",
        )
    return np.array(list(bands.values()))[used], values[:, used]


def _column(numbers: Numbers, position: int) -> NDArray:
    """An instrument's plain numbers are read ten times faster than what people may type."""
    cells = numbers.table.cells[:, position]
    if numbers.decimal != "," and not numbers.missing:
        try:
            if np.isfinite(values := cells.astype(float)).all():
                return values
        except ValueError:
            pass
    return numbers.read(numbers.table.header[position], cells)
