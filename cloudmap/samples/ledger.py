"""The ledger: what became of every sample, and why."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Status = Literal["kept", "altered", "dropped"]


class Entry(NamedTuple):
    """One line of samples.csv.

    ``rows`` are numbers in the sample file. An empty ``property`` stands for all of them, and an
    empty ``depth`` for the row as the file has it. ``x`` and ``y`` are in the grid's CRS.
    """

    rows: str
    site: str
    property: str
    depth: str
    status: Status
    reason: str
    x: float = float("nan")
    y: float = float("nan")
    value: float = float("nan")


def join_reasons(reasons: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, reasons)))
