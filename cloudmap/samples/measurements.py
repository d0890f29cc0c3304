"""A column of lab values, with its detection limits, bounds and undeclared fill codes."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.samples.numbers import Numbers, among, readings
from cloudmap.samples.table import Cell, Table, fold

MOST_CENSORED = 0.8
"""Beyond this share of values under the limit, a map would show the limit and not the soil."""
FILL_CODES = (-9, -99, -99.9, -999, -999.9, -9999, -99999, -32768, 999, 9999, 99999)
RASTER_FILL = 1e30
"""Values taken from a raster bring its nodata along, such as -3.4e38."""

_LIMIT = re.compile(r"(?P<side>[<>≤≥])=?\s*(?P<limit>[\d.,].*)?")
_UNDER = re.compile(
    r"n\.?d\.?|b\.?d\.?l?\.?|(< ?)?(lod|loq|m?dl|lor)|not detected|tr\.?|trace|uj?|lt",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Measurand:
    """How to read one property's values. ``qualifier`` None looks for a column of flags."""

    bounds: tuple[float, float] = (-math.inf, math.inf)
    qualifier: str | None = None
    detection_limit: float | None = None


@dataclass(frozen=True)
class Measurements:
    """A value for each row, NaN where there is none, and what was done to it ("" for nothing)."""

    values: NDArray[np.float64]
    notes: NDArray[np.object_]


def read_measurements(numbers: Numbers, name: str, measurand: Measurand) -> Measurements:
    """A value under a detection limit counts as half the limit, and one over a limit as the limit."""
    table = numbers.table
    stated = [("" if numbers.is_missing(cell) else cell) for cell in table.column(name)]
    sides, cells = _split(np.array(stated, dtype=object))
    values = numbers.read(name, cells)
    qualifier = (
        _find_qualifier(table, name, values) if measurand.qualifier is None else measurand.qualifier
    )
    if qualifier:
        marks = table.column(qualifier)
        unmeasured = np.isnan(values) & [numbers.is_missing(mark) for mark in marks]
        flags, limits = _split(np.where(unmeasured, "", marks))
        limit = numbers.read(qualifier, np.where(flags == "", "", limits))
        if (contrary := (flags == "<") & (values > limit)).any():
            table.refuse(
                int(contrary.argmax()),
                name,
                f"is above the limit that {qualifier!r} says it is under. Correct either.",
            )
        values, sides = (
            np.where(np.isnan(limit), values, limit),
            np.where(flags == "", sides, flags),
        )
    _check_codes(table, name, values, sides == "", measurand.bounds)
    under = sides == "<"
    values[under & (values <= 0)] = np.nan  # a stand-in, and no limit
    if measurand.detection_limit is not None:
        under |= (sides == "") & (values < measurand.detection_limit)
        unstated = under & ((sides == "") | np.isnan(values))
        values = np.where(unstated, measurand.detection_limit, values)
    if (unknown := (sides != "") & np.isnan(values)).any():
        table.refuse(
            int(unknown.argmax()),
            name,
            "is marked as beyond a limit that is not given. Set the property's detection_limit, or "
            "list the mark in samples.missing if it means not measured.",
        )
    notes = np.full(len(values), "", dtype=object)
    notes[under] = [
        f"under the detection limit of {v:g}: counted as half of it" for v in values[under]
    ]
    notes[sides == ">"] = [
        f"over the limit of {v:g}: counted as the limit" for v in values[sides == ">"]
    ]
    values = np.where(under, values / 2, values)
    _check_censoring(table, name, under, values)
    _check_bounds(table, name, values, measurand.bounds)
    return Measurements(values, notes)


def _split(cells: NDArray[np.object_]) -> tuple[NDArray[np.str_], NDArray[np.object_]]:
    """Each cell's side of a limit ("<", ">" or ""), and the rest of it."""
    parts = {cell: _side(cell) for cell in set(cells)}
    return np.array([parts[c][0] for c in cells], dtype="U1"), np.array(
        [parts[c][1] for c in cells], dtype=object
    )


def _side(cell: Cell) -> tuple[str, Cell]:
    if isinstance(cell, str) and _UNDER.fullmatch(cell):
        return "<", ""
    if isinstance(cell, str) and (match := _LIMIT.fullmatch(cell)):
        return "<" if match["side"] in "<≤" else ">", match["limit"] or ""
    return "", cell


def _find_qualifier(table: Table, name: str, values: NDArray) -> str:
    """A column of limits and flags that is named after this one, such as se_ppm_q for se_ppm."""
    own = fold(name)
    first = _first_word(own)
    stem = "|".join(map(re.escape, (own, first)))
    word = r"q|qual\w*|flag|cens\w*|remark|code|lod|limit"
    kin = re.compile(rf"({stem})[\W_]*({word})|({word})[\W_]+({stem})")
    for index, other in enumerate(table.header):
        if kin.fullmatch(fold(other)) and (_split(table.cells[:, index])[0] != "").any():
            rivals = [
                h
                for h in map(fold, table.header)
                if _first_word(h) == first and h != own and not kin.fullmatch(h)
            ]
            if rivals and own not in fold(other):
                raise InputError(
                    f"{table.address}: the limits in {other!r} could be those of {name!r} or of {rivals[0]!r}. "
                    'Set the property\'s qualifier to that column, or to "" if they are not its own.'
                )
            return other
    # A neighbour that holds no number, and has limits only beside blanks, may be one by another name.
    position = table.index(name)
    for index in (i for i in (position + 1, position - 1) if 0 <= i < len(table.header)):
        sides, rest = _split(table.cells[:, index])
        marked = sides == "<"
        numeric = any(not isinstance(cell, str) or readings(cell) for cell in set(rest[~marked]))
        if marked.any() and np.isnan(values[marked]).all() and not numeric:
            table.refuse(
                int(marked.argmax()),
                name,
                f"is blank where the column {table.header[index]!r} gives a limit. Set the property's "
                'qualifier to that column, or to "" if the limit is of something else.',
            )
    return ""


def _first_word(name: str) -> str:
    return re.split(r"[\W_]", name)[0]


def _check_censoring(table: Table, name: str, under: NDArray[np.bool_], values: NDArray) -> None:
    measured = np.count_nonzero(~np.isnan(values))
    if under.sum() > MOST_CENSORED * measured:
        raise InputError(
            f"{table.address}, column {name!r}: {under.sum():,} of {measured:,} values are under the "
            f"detection limit, and at most {MOST_CENSORED:.0%} may be. Leave this property out."
        )


def _check_bounds(table: Table, name: str, values: NDArray, bounds: tuple[float, float]) -> None:
    if (outside := (values < bounds[0]) | (values > bounds[1])).any():
        table.refuse(
            int(outside.argmax()),
            name,
            f"is outside the bounds {bounds[0]:g} to {bounds[1]:g}. "
            "Correct it, widen the bounds, or list it in samples.missing.",
        )


def is_fill(values: NDArray) -> NDArray[np.bool_]:
    """Which values are among the usual codes for a missing one."""
    return among(values, FILL_CODES) | (np.abs(values) >= RASTER_FILL)


def _check_codes(
    table: Table, name: str, values: NDArray, plain: NDArray[np.bool_], bounds: tuple[float, float]
) -> None:
    """Of the ``plain`` values, which no limit marks. Two bounds vouch for those between them."""
    coded = is_fill(values)
    others = values[~coded & ~np.isnan(values)]
    if not (coded.any() and others.size):
        return
    far = (np.abs(values) > 5 * np.abs(others).max()) | ((values < 0) & (others.min() >= 0))
    vouched = np.isfinite(bounds).all() & (values >= bounds[0]) & (values <= bounds[1])
    if (stray := coded & plain & far & ~vouched).any():
        table.refuse(
            int(stray.argmax()),
            name,
            "looks like a code for a missing value. List it in samples.missing; if it is a "
            "measurement, give the property bounds that hold it.",
        )
