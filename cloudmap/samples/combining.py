"""Observations made from several others of the same sample: expressions and compositions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.samples.ledger import join_reasons
from cloudmap.samples.observations import RECORD, Observations
from cloudmap.soil import texture

TOTALS = (1.0, 100.0, 1000.0)
"""What the parts of a composition may sum to: fractions, percent or g/kg."""


def sample_names(observations: Observations, records: NDArray) -> list[tuple[int, str]]:
    """What makes a record the same sample as one of another property: its profile, or its row."""
    rows = records["rows"] if observations.depth is None else [""] * len(records)
    return list(zip(records["site"].tolist(), rows, strict=True))


def _aligned(parts: Sequence[Observations]) -> tuple[NDArray, NDArray[np.float64]]:
    """A record for each sample of any part, dropped unless all have it, and (part, sample) values."""
    found = [dict(zip(sample_names(p, p.records), p.records, strict=True)) for p in parts]
    names = sorted(set().union(*found))
    records, values = np.zeros(len(names), RECORD), np.full((len(parts), len(names)), np.nan)
    for j, name in enumerate(names):
        own = [each.get(name) for each in found]
        present = [record for record in own if record is not None]
        values[:, j] = [np.nan if record is None else record["value"] for record in own]
        lacking = [
            p.property for p, value in zip(parts, values[:, j], strict=True) if np.isnan(value)
        ]
        fault = (
            f"no value of {', '.join(lacking)}"
            if lacking
            else join_reasons(r["fault"] for r in present)
        )
        note = join_reasons(r["note"] for r in present)
        records[j] = name[0], np.nan, 0, present[0]["rows"], note, fault
    return records, values


def calculate(
    name: str,
    function: Callable[[Mapping[str, NDArray]], NDArray],
    inputs: Mapping[str, Observations],
) -> Observations:
    """A function of other properties at one depth, for each sample that has them all."""
    parts = list(inputs.values())
    records, values = _aligned(parts)
    records["value"] = function(dict(zip(inputs, values, strict=True)))
    undefined = ~np.isfinite(records["value"])
    records["value"][undefined] = np.nan
    records["fault"][undefined & (records["fault"] == "")] = (
        "the expression is undefined for its values"
    )
    return Observations(name, parts[0].depth, records)


def composition_total(name: str, parts: Sequence[Observations]) -> float:
    sums = _aligned(parts)[1].sum(axis=0)
    if not np.isfinite(sums).any():
        return (
            texture.TOTAL
        )  # the count of samples is what is wrong, and is reported with its reasons
    usual = float(np.nanmedian(sums))
    for total in TOTALS:
        if abs(usual / total - 1) <= texture.TOLERANCE / 100:
            return total
    raise InputError(
        f"The parts of {name} ({', '.join(p.property for p in parts)}) usually sum to {usual:.4g}, not to "
        "100, 1 or 1000. Check their columns, or map them apart with compositions = {} at the job's top."
    )


def close(parts: Sequence[Observations], total: float) -> list[Observations]:
    """The parts of one depth, scaled to sum to the total, for the samples that have them all."""
    records, values = _aligned(parts)
    closed = texture.close(values * (100 / total)) * (total / 100)
    sums = values.sum(axis=0)
    for j in np.flatnonzero((records["fault"] == "") & ~np.isclose(sums, total, rtol=1e-6)):
        if np.isnan(closed[0, j]):
            records["fault"][j] = f"the parts sum to {sums[j]:.4g}, too far from {total:g}"
        else:
            records["note"][j] = join_reasons(
                [records["note"][j], f"the parts were scaled to sum to {total:g}"]
            )
    closed = np.where(np.isnan(closed), values, closed)
    return [
        replace(part, records=with_values(records, row))
        for part, row in zip(parts, closed, strict=True)
    ]


def with_values(records: NDArray, values: NDArray) -> NDArray:
    changed = records.copy()
    changed["value"] = values
    return changed
