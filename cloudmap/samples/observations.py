"""Observations: one table for each property at each depth, with what became of each sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.samples.layout import Depth, depth_label
from cloudmap.samples.ledger import Entry, Status, join_reasons
from cloudmap.samples.sites import Sites

RECORD = np.dtype(
    [
        ("site", np.intp),
        ("value", float),
        ("error", float),  # the known measurement sd; 0 if none is given
        ("rows", object),
        ("note", object),  # what was done to it, or ""
        ("fault", object),  # why it is dropped, or ""
    ]
)


@dataclass(frozen=True)
class Observations:
    """One property at one depth, as an array of ``RECORD`` sorted by site, dropped ones included."""

    property: str
    depth: Depth | None
    records: NDArray

    def kept(self) -> NDArray:
        return self.records[self.records["fault"] == ""]

    def label(self) -> str:
        return f"{self.property} at {self.depth.label}" if self.depth else self.property


@dataclass(frozen=True)
class Survey:
    """A job's samples. ``unused`` holds the rows that reach no observation."""

    address: str
    sites: Sites
    observations: tuple[Observations, ...]
    unused: tuple[Entry, ...]

    def without(self, reasons: NDArray[np.object_]) -> "Survey":
        """Also drop the sites that have a reason, of which there is one, or "", for each."""
        changed = []
        for target in self.observations:
            records = target.records.copy()
            at_site = reasons[records["site"]]
            records["fault"] = np.where(records["fault"] == "", at_site, records["fault"])
            changed.append(replace(target, records=records))
        return replace(self, observations=tuple(changed))

    def ledger(self) -> list[Entry]:
        entries = (
            entry
            for own in self.observations
            for entry in ledger_entries(own.property, own.depth, own.records, self.sites)
        )
        return [*self.unused, *entries]


def ledger_entries(
    name: str, depth: Depth | None, records: NDArray, sites: Sites
) -> Iterator[Entry]:
    label = depth_label(depth)
    for site, value, _, rows, note, fault in records.tolist():
        reason = fault or join_reasons([note, sites.notes[site]])
        status: Status = "dropped" if fault else "altered" if reason else "kept"
        x, y = sites.xy[site]
        yield Entry(rows, sites.ids[site], name, label, status, reason, x, y, value)
