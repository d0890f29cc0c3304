"""From the rows of a job's tables to its observations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.grid import Grid
from cloudmap.samples.intervals import read_intervals
from cloudmap.samples.layout import Layout, Variable
from cloudmap.samples.measurements import read_measurements
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.observations import RECORD, Observations, Survey, ledger_entries
from cloudmap.samples.profiles import harmonise
from cloudmap.samples.rows import read_rows
from cloudmap.samples.sites import Sites, find_sites


def read_survey(layout: Layout, variables: Sequence[Variable], grid: Grid) -> Survey:
    table, unused = read_rows(layout, variables)
    numbers = Numbers(table, layout.decimal, layout.missing)
    sites, of_row = find_sites(numbers, layout, grid)
    layering = layout.layering
    in_rows = read_intervals(numbers, layering) if layering and layering.in_rows else None
    observations = []
    for variable in variables:
        if layering and in_rows is None and isinstance(variable.columns, str):
            # Beside wide columns, a plain one holds at every depth.
            variable = replace(variable, columns=dict.fromkeys(layering.depths, variable.columns))
        parts = [_records(numbers, variable, column, of_row) for column in variable.column_names]
        records = np.concatenate(parts)
        if layering is None:
            order = np.lexsort((records["value"], records["site"]))
            observations.append(Observations(variable.name, None, records[order]))
            continue
        wide = not isinstance(variable.columns, str)
        depths = np.repeat(list(variable.columns), len(table), axis=0) if wide else in_rows
        assert depths is not None
        usable = _mark_faults(records, depths, sites)
        # An empty wide cell shows at its depth, if the site has any value at all.
        accounted = usable | wide & np.isin(records["site"], records["site"][usable])
        unused += ledger_entries(variable.name, None, records[~accounted], sites)
        observations += harmonise(variable, records[usable], depths[usable], layering)
    return Survey(table.address, sites, tuple(observations), tuple(unused)).without(sites.faults)


def _records(numbers: Numbers, variable: Variable, column: str, of_row: NDArray) -> NDArray:
    measured = read_measurements(numbers, column, variable.measurand)
    records = np.empty(len(of_row), RECORD)
    records["site"], records["rows"] = of_row, numbers.table.rows.astype(str)
    records["value"], records["note"] = measured.values, measured.notes
    records["error"] = _errors(numbers, variable.error)
    records["fault"] = np.where(np.isnan(measured.values), "no value", "")
    return records


def _errors(numbers: Numbers, error: float | str | None) -> NDArray | float:
    if not isinstance(error, str):
        return error or 0.0
    errors = numbers.read(error)
    if (negative := errors < 0).any():
        fault = "is negative. Give a standard deviation."
        numbers.table.refuse(int(negative.argmax()), error, fault)
    return np.nan_to_num(errors)


def _mark_faults(records: NDArray, depths: NDArray, sites: Sites) -> NDArray[np.bool_]:
    """Drop the horizons that have no depth or no usable site, and tell which are left."""
    records["fault"][(records["fault"] == "") & np.isnan(depths).any(axis=1)] = "no depth"
    at_site = sites.faults[records["site"]]
    records["fault"] = np.where(at_site == "", records["fault"], at_site)
    return records["fault"] == ""
