"""From rows to observations: one table for each property at each depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.samples.intervals import read_intervals
from cloudmap.samples.layout import Depth, Layering, Layout, Variable
from cloudmap.samples.ledger import Entry, Status, join_reasons
from cloudmap.samples.measurements import read_measurements
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.rows import read_rows
from cloudmap.samples.sites import Sites, find_sites
from cloudmap.soil.depths import Horizons, spline_means, weighted_means

MOST_HORIZONS = 500
"""Of one profile. More means that a column which is no site id was named as one."""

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
        return [
            *self.unused,
            *(entry for target in self.observations for entry in self._entries(target)),
        ]

    def _entries(self, target: Observations) -> Iterator[Entry]:
        depth = target.depth.label if target.depth else ""
        for site, value, _, rows, note, fault in target.records.tolist():
            reason = fault or join_reasons([note, self.sites.notes[site]])
            status: Status = "dropped" if fault else "altered" if reason else "kept"
            x, y = self.sites.xy[site]
            yield Entry(
                rows, self.sites.ids[site], target.property, depth, status, reason, x, y, value
            )


def read_survey(layout: Layout, variables: Sequence[Variable], grid: Grid) -> Survey:
    table, unused = read_rows(layout, variables)
    numbers = Numbers(table, layout.decimal, layout.missing)
    sites, of_row = find_sites(numbers, layout, grid)
    layering = layout.layering
    in_rows = layering and (layering.top or layering.interval) and read_intervals(numbers, layering)
    observations = []
    for variable in variables:
        if layering and not isinstance(in_rows, np.ndarray) and isinstance(variable.columns, str):
            # Beside wide columns, a plain one holds at every depth.
            variable = replace(variable, columns=dict.fromkeys(layering.depths, variable.columns))
        parts = [_records(numbers, variable, column, of_row) for column in variable.column_names]
        records = np.concatenate(parts)
        if layering is None:
            order = np.lexsort((records["value"], records["site"]))
            observations.append(Observations(variable.name, None, records[order]))
            continue
        wide = not isinstance(variable.columns, str)
        depths = (
            np.repeat(np.array(list(variable.columns)), len(table), axis=0)
            if wide
            else np.asarray(in_rows)
        )
        records["fault"][(records["fault"] == "") & np.isnan(depths).any(axis=1)] = "no depth"
        records["fault"] = np.where(
            sites.faults[records["site"]] == "", records["fault"], sites.faults[records["site"]]
        )
        usable = records["fault"] == ""
        # An empty wide cell shows at its depth, if the site has any value at all.
        accounted = wide & np.isin(records["site"], records["site"][usable])
        unused += [
            Entry(
                rows,
                sites.ids[site],
                variable.name,
                "",
                "dropped",
                fault,
                sites.xy[site, 0],
                sites.xy[site, 1],
                value,
            )
            for site, value, _, rows, _, fault in records[~usable & ~accounted].tolist()
        ]
        observations += _harmonise(variable, records[usable], depths[usable], layering)
    return Survey(table.address, sites, tuple(observations), tuple(unused)).without(sites.faults)


def _records(numbers: Numbers, variable: Variable, column: str, of_row: NDArray) -> NDArray:
    measured = read_measurements(numbers, column, variable.measurand)
    error = (
        numbers.read(variable.error) if isinstance(variable.error, str) else variable.error or 0.0
    )
    if isinstance(variable.error, str) and np.any(np.less(error, 0)):
        numbers.table.refuse(
            int(np.less(error, 0).argmax()),
            variable.error,
            "is negative. Give a standard deviation.",
        )
    records = np.empty(len(of_row), RECORD)
    records["site"], records["value"], records["error"] = (
        of_row,
        measured.values,
        np.nan_to_num(error),
    )
    records["rows"], records["note"] = numbers.table.rows.astype(str), measured.notes
    records["fault"] = np.where(np.isnan(measured.values), "no value", "")
    return records


def _harmonise(
    variable: Variable, records: NDArray, depths: NDArray, layering: Layering
) -> list[Observations]:
    thin = depths[:, 0] == depths[:, 1]
    depths[thin, 1] += 1
    records["note"][thin] = [
        join_reasons([n, "a horizon without thickness counted as 1 cm"])
        for n in records["note"][thin]
    ]
    bounds = variable.measurand.bounds
    if len(records) and records["value"].min() >= 0:
        bounds = max(bounds[0], 0.0), bounds[1]
    order = np.lexsort((records["value"], depths[:, 1], depths[:, 0], records["site"]))
    profiles = (
        np.split(order, np.flatnonzero(np.diff(records["site"][order])) + 1) if len(order) else []
    )
    table = np.empty((len(layering.depths), len(profiles)), RECORD)
    for i, profile in enumerate(profiles):
        table[:, i] = _profile(records[profile], depths[profile], layering, bounds)
    return [
        Observations(variable.name, depth, row)
        for depth, row in zip(layering.depths, table, strict=True)
    ]


def _profile(
    records: NDArray, depths: NDArray, layering: Layering, bounds: tuple[float, float]
) -> list[tuple]:
    """One profile's record at each standard depth."""
    rows = " ".join(dict.fromkeys(records["rows"]))
    if len(records) > MOST_HORIZONS:
        raise InputError(
            f"The profile that starts in row {records['rows'][0]} has {len(records):,} horizons, and "
            f"the limit is {MOST_HORIZONS}. Check that samples.site names each profile's own id."
        )
    horizons = Horizons.of(*depths.T)
    means = spline_means if layering.method == "spline" else weighted_means
    weights, coverage = means(horizons, np.array(layering.depths))
    sampled = weighted_means(horizons, np.array(layering.depths))[1]
    measured, out = records["value"], []
    for depth, weight, share, direct in zip(
        layering.depths, weights, coverage, sampled, strict=True
    ):
        if share == 0 or share < layering.min_coverage - 1e-9:
            out.append(
                (
                    records["site"][0],
                    np.nan,
                    0.0,
                    rows,
                    "",
                    "the horizons cover too little of this depth",
                )
            )
            continue
        notes = list(records["note"][(depths[:, 0] < depth.bottom) & (depths[:, 1] > depth.top)])
        if horizons.overlapping:
            notes.append("overlapping horizons were averaged")
        if share < 1 - 1e-9:
            notes.append(f"the mean of the {share:.0%} of this depth that the horizons cover")
        if direct < share - 1e-9:
            notes.append(
                f"{share - direct:.0%} of this depth lies in a gap between horizons, and is interpolated"
            )
        value = float(f"{weight @ measured:.12g}")  # so that a constant profile stays exactly that
        held = float(np.clip(value, measured.min(), measured.max()))
        if not bounds[0] < value < bounds[1]:
            notes += (
                []
                if np.isclose(value, held)
                else ["the spline left the bounds: held at the nearest measured value"]
            )
            value = held
        error = float(np.hypot.reduce(weight * records["error"], initial=0.0))
        out.append((records["site"][0], value, error, rows, join_reasons(notes), ""))
    return out
