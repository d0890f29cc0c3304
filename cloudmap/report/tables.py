"""Read a run's tables a row at a time, keeping only what the figures need."""

import csv
import io
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from cloudmap.report.contents import Contents, Subject
from cloudmap.report.wording import number
from cloudmap.store.folder import Folder

MOST_REASONS = 40
_BATCH = 10_000

PREDICTION = np.dtype([(name, float) for name in ("x", "y", "observed", "mean", "q05", "q95")])


@dataclass(frozen=True)
class Ledger:
    """samples.csv in brief.

    Attributes:
        counts: of each property at each depth, the samples kept, altered and dropped.
        reasons: a status, a reason and how often it was given.
        xy: (n, 2), the places of the samples in use.
        censored: whether any value was under a detection limit.
    """

    counts: list[tuple[str, int, int, int]]
    reasons: list[tuple[str, str, int]]
    xy: NDArray[np.float64]
    censored: bool


def read_rows(folder: Folder, name: str, columns: Sequence[str] = ()) -> Iterator[Sequence[str]]:
    """Those columns of each row, or else every row whole, the header too. None if the file is absent."""
    if not folder.exists(name):
        return
    with folder.fs.open(folder.path(name), "rb", block_size=8 << 20) as stream:
        rows = csv.reader(io.TextIOWrapper(stream, "utf-8", newline=""))
        yield from map(itemgetter(*map(next(rows).index, columns)), rows) if columns else rows


def read_predictions(contents: Contents) -> Iterator[tuple[Subject, str, NDArray]]:
    """Each subject's held-out predictions under each design, as ``PREDICTION``, of the first repeat."""
    subjects = {(own.property, own.depth): own for own in contents.subjects}
    columns = ("property", "depth", "design", "repeat", *(PREDICTION.names or ()))
    rows = read_rows(contents.folder, "cv.csv", columns)
    for (name, depth), own in itertools.groupby(rows, itemgetter(0, 1)):
        parts = defaultdict(list)
        for (design, repeat), group in itertools.groupby(own, itemgetter(2, 3)):
            while repeat == "0" and (batch := list(itertools.islice(group, _BATCH))):
                numbers = (float(cell or "nan") for row in batch for cell in row[4:])
                parts[design].append(np.fromiter(numbers, float).reshape(len(batch), -1))
        subject = subjects.get((name, _unguarded(depth))) or subjects.get(
            (_unguarded(name), _unguarded(depth))
        )
        for design, found in parts.items():
            table = np.concatenate(found)
            if subject and (whole := np.isfinite(table).all(axis=1)).any():
                yield subject, design, table[whole].view(PREDICTION)[:, 0]


def read_ledger(folder: Folder) -> Ledger | None:
    counts: dict[tuple[str, str], Counter] = defaultdict(Counter)
    reasons: Counter = Counter()
    places = set()
    columns = ("property", "depth", "status", "reason", "x", "y")
    for name, depth, status, reason, x, y in read_rows(folder, "samples.csv", columns):
        counts[name, depth][status] += 1
        if reason:
            reasons[status, reason] += 1
        if status != "dropped":
            places.add((x, y))
    if not counts:
        return None
    return Ledger(
        [
            (
                _heading(*about, own.total() == own["dropped"]),
                own["kept"],
                own["altered"],
                own["dropped"],
            )
            for about, own in sorted(counts.items(), key=lambda item: not item[0][1])
        ],
        _commonest(reasons),
        np.array(sorted(places), dtype=float).reshape(-1, 2),
        any("under the detection limit" in reason for _, reason in reasons),
    )


def read_zones(folder: Folder, most: int) -> list[list[str]]:
    """The header and first rows of zones.csv, for the eye. Three columns name the zone and the map."""
    rows = [list(row) for row in itertools.islice(read_rows(folder, "zones.csv"), most + 1)]
    for row in rows[1:]:
        row[:] = *map(_unguarded, row[:3]), *(number(float(cell or "nan"), 4) for cell in row[3:])
    return rows


def _heading(name: str, depth: str, unused: bool) -> str:
    if depth:
        return f"{_unguarded(name)} at {_unguarded(depth)}"
    return f"unused rows of {_unguarded(name) or 'the table'}" if unused else _unguarded(name)


def _commonest(reasons: Counter) -> list[tuple[str, str, int]]:
    ranked, rest = reasons.most_common(), Counter[str]()
    for (status, _), count in ranked[MOST_REASONS:]:
        rest[status] += count
    found = [(status, reason, count) for (status, reason), count in ranked[:MOST_REASONS]]
    found += [(status, "other reasons", count) for status, count in rest.items()]
    return sorted(found, key=lambda own: own[0] != "dropped")


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return cell.removeprefix("'")
