"""Sites: which rows belong together, where they are, and which must share a fold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.grid import Grid
from cloudmap.samples.coordinates import Coordinates, faults
from cloudmap.samples.layout import Layout
from cloudmap.samples.numbers import Numbers, comparable
from cloudmap.samples.rows import matching
from cloudmap.samples.table import Table, fold


@dataclass(frozen=True)
class Sites:
    """One entry for each id at each place, sorted by place so that the rows' order does not matter.

    Attributes:
        xy: (site, 2) in the grid's CRS.
        groups: sites that share an id or a place have one number, and always share a fold.
        folds: the user's own fold labels, or "".
        holdout: whether a site is kept out of every fit, to test the map.
        faults: why a site cannot be used, or "".
        notes: what was changed about it, or "".
    """

    ids: NDArray[np.object_]
    xy: NDArray[np.float64]
    groups: NDArray[np.int64]
    folds: NDArray[np.object_]
    holdout: NDArray[np.bool_]
    faults: NDArray[np.object_]
    notes: NDArray[np.object_]


def find_sites(numbers: Numbers, layout: Layout, grid: Grid) -> tuple[Sites, NDArray[np.intp]]:
    """The sites, and each row's place among them."""
    table, column = numbers.table, layout.position.site
    ids = table.labels(column) if column else np.full(len(table), "", dtype=object)
    points = Coordinates.read(numbers, layout.position)
    if column and layout.layering:
        _check_one_place_each(table, column, ids, points.xy)
    reasons = faults(points, grid, table.address)
    place = _numbered(np.nan_to_num(points.xy, nan=np.inf))
    name = np.unique([fold(label) for label in ids], return_inverse=True)[1]
    _, first, of_row = np.unique(
        np.column_stack([place, name]), axis=0, return_index=True, return_inverse=True
    )
    groups = _linked(place, name, (ids != "") & (reasons == ""))
    held = matching(table, layout.holdout) if layout.holdout else np.zeros(len(table), bool)
    holdout = np.isin(groups, groups[held])
    folds, moved = _own_folds(table, layout.fold, groups, (reasons == "") & ~holdout)
    notes = np.full(len(first), "", dtype=object)
    notes[of_row[moved]] = "moved to the fold of another row with its id or coordinates"
    notes[of_row[holdout & ~held]] = "held out with another row that has its id or coordinates"
    labels = np.where(ids[first] == "", (place[first] + 1).astype(str), ids[first]).astype(object)
    # A micrometre hides the last bits, which differ between spellings and versions of PROJ.
    xy = points.on(grid)[first].round(6)
    sites = Sites(labels, xy, groups[first], folds[first], holdout[first], reasons[first], notes)
    return sites, of_row


def _numbered(xy: NDArray) -> NDArray[np.intp]:
    return np.unique(xy, axis=0, return_inverse=True)[1]


def _check_one_place_each(table: Table, column: str, ids: NDArray[np.object_], xy: NDArray) -> None:
    stated: dict[str, int] = {}
    for position in np.flatnonzero((ids != "") & ~np.isnan(xy[:, 0])).tolist():
        first = stated.setdefault(fold(ids[position]), position)
        if (xy[first] != xy[position]).any():
            fault = (
                f"has other coordinates in row {table.rows[first]}. Correct them, or use two ids."
            )
            table.refuse(position, column, fault)


def _linked(place: NDArray, name: NDArray, named: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Number the sets of rows that are joined through a shared place or a shared id."""
    # Imported here, since a command without samples would spend a fifth of its start on them.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = len(place)
    links = coo_array((np.ones(named.sum()), (place[named], n + name[named])), shape=(2 * n, 2 * n))
    return connected_components(links, directed=False)[1][place].astype(np.int64)


def _own_folds(
    table: Table, column: str | None, groups: NDArray, usable: NDArray
) -> tuple[NDArray, NDArray]:
    """Each row's fold, which is the first stated in its group, and whether that moved the row."""
    if column is None:
        return np.full(len(table), "", dtype=object), np.zeros(len(table), bool)
    stated = np.array([comparable(cell) for cell in table.column(column)], dtype=object)
    given = stated != ""
    first = dict(zip(groups[given][::-1], stated[given][::-1], strict=True))
    folds = np.array([first.get(group, "") for group in groups], dtype=object)
    if (lacking := (folds == "") & usable).any():
        table.refuse(
            int(lacking.argmax()),
            column,
            "is not a fold. Give every site one, or remove validation.column.",
        )
    return folds, given & usable & (folds != stated)
