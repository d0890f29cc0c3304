"""The rows of a job's samples: read, joined to their sites and filtered."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest
from cloudmap.samples.continuation import fill_down
from cloudmap.samples.formats import read_table
from cloudmap.samples.layout import Layout, Variable
from cloudmap.samples.ledger import Entry
from cloudmap.samples.numbers import MISSING, comparable
from cloudmap.samples.table import Cell, Table, fold, text


def read_rows(layout: Layout, variables: Sequence[Variable]) -> tuple[Table, list[Entry]]:
    """The table, and an entry for each row that the filter removed."""
    position, layering = layout.position, layout.layering
    named = [position.x, position.y, position.site, layout.fold, *layout.where, *layout.holdout]
    named += [layering.top, layering.bottom, layering.interval] if layering else []
    named += [name for variable in variables for name in variable.column_names]
    expected = [name for name in named if name]
    table = fill_down(_blanked(read_table(layout.file, expected), layout), layout)
    if layout.sites and position.site:
        table = _join(table, _blanked(read_table(layout.sites, expected), layout), position.site)
    kept = matching(table, layout.where)
    sites = table.labels(position.site) if position.site else np.full(len(table), "")
    left_out = [
        Entry(str(row), site, "", "", "dropped", "left out by samples.where")
        for row, site in zip(table.rows[~kept], sites[~kept], strict=True)
    ]
    return table.take(kept), left_out


def matching(table: Table, wanted: Mapping[str, tuple[Cell, ...]]) -> NDArray[np.bool_]:
    """The rows in which each named column has one of its listed values, in any letter case."""
    found = np.ones(len(table), bool)
    for name, values in wanted.items():
        cells = table.column(name)
        passing = _passing(set(cells), values)
        found &= np.array([cell in passing for cell in cells])
        if not found.any():
            known = dict.fromkeys(map(text, cells))
            raise InputError(
                f"{table.address} has no row that passes the filter on {name!r} = {text(values[0])!r}. "
                + suggest(text(values[0]), known)
            )
    return found


def _passing(cells: set[Cell], values: Sequence[Cell]) -> set[Cell]:
    """Text that some cell spells the same way is a label, so that plot "1.1" is not plot 1.10."""
    labels = {cell: fold(text(cell)) for cell in cells}
    spelt = {fold(value) for value in values if isinstance(value, str)} & set(labels.values())
    others = {
        comparable(own) for own in values if not (isinstance(own, str) and fold(own) in spelt)
    }
    return {cell for cell in cells if labels[cell] in spelt or comparable(cell) in others}


def _blanked(table: Table, layout: Layout) -> Table:
    """Empty the ids, coordinates and folds that say NA or the like, as R writes an empty cell."""
    position, cells = layout.position, table.cells.copy()
    # A table of sites may list one that is really called NA.
    names = position.x, position.y, layout.fold, None if layout.sites else position.site
    for index in (index for name in names if name for index in table.matches(name)):
        empty = {cell for cell in set(cells[:, index]) if fold(text(cell)) in MISSING}
        cells[[cell in empty for cell in cells[:, index]], index] = ""
    return replace(table, cells=cells)


def _join(horizons: Table, sites: Table, key: str) -> Table:
    """Add the sites' columns to each horizon. They are empty for a horizon whose site is absent."""
    places: dict[str, int] = {}
    for position, label in enumerate(sites.labels(key)):
        first = places.setdefault(fold(label), position)
        if label and (sites.cells[first] != sites.cells[position]).any():
            sites.refuse(
                position, key, f"is also the site of row {sites.rows[first]}. List each site once."
            )
    places.pop("", None)
    chosen = np.array([places.get(fold(label), -1) for label in horizons.labels(key)])
    added = [i for i, name in enumerate(sites.header) if not horizons.matches(name)]
    cells = np.where(chosen[:, None] < 0, "", sites.cells[:, added][chosen])
    joined = replace(
        horizons,
        header=(*horizons.header, *(sites.header[i] for i in added)),
        cells=np.hstack([horizons.cells, cells]),
    )
    if sites.points is None:
        return joined
    return replace(
        joined, points=np.where(chosen[:, None] < 0, np.nan, sites.points[chosen]), crs=sites.crs
    )
