"""Profiles that state their id or place only once, as merged cells in a spreadsheet do."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.samples.intervals import read_intervals
from cloudmap.samples.layout import Layering, Layout
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.table import Table, fold, text


def fill_down(table: Table, layout: Layout) -> Table:
    """Give each horizon its profile's id and coordinates.

    A row without an id continues the one above if it names no other place and starts deeper.
    """
    position, layering = layout.position, layout.layering
    if layering is None or not layering.in_rows:
        return table
    place = [table.index(name) for name in (position.x, position.y) if name and table.matches(name)]
    site = [table.index(position.site)] if position.site else []
    cells = table.cells.copy()
    unplaced = (cells[:, place] == "").all(axis=1)
    unmoved = (cells[:, place] == np.roll(cells[:, place], 1, axis=0)).all(axis=1)
    unnamed = (cells[:, site] == "").all(axis=1)
    candidates = np.flatnonzero(unnamed & (unplaced | unmoved if site else unplaced & bool(place)))
    for row in _deeper(table, layout, layering, candidates[candidates > 0]):
        cells[row, site + place] = cells[row - 1, site + place]
    if site and place:
        ids, unplaced = (
            [fold(text(cell)) for cell in cells[:, site[0]]],
            (cells[:, place] == "").all(axis=1),
        )
        stated = {ids[row]: row for row in np.flatnonzero(~unplaced)[::-1] if ids[row]}
        for row in np.flatnonzero(unplaced):
            cells[row, place] = cells[stated.get(ids[row], row), place]
    return replace(table, cells=cells)


def _deeper(
    table: Table, layout: Layout, layering: Layering, rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Those of the rows that start below the top of the row above."""
    if not len(rows):
        return rows
    pairs = Numbers(table.take(np.r_[rows - 1, rows]), layout.decimal, layout.missing)
    above, own = read_intervals(pairs, layering)[:, 0].reshape(2, -1)
    return rows[own > above]
