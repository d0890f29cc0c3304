"""A job's samples: its measured properties, those calculated from them, and closed compositions."""

import graphlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.job.job import Job
from cloudmap.samples import combining
from cloudmap.samples.layout import Depth, Variable, depth_label
from cloudmap.samples.observations import Observations, Survey
from cloudmap.samples.reading import read_survey
from cloudmap.soil.pedotransfer import Pedotransfer
from cloudmap.soil.propagation import carried_error

LEAST_SITES = 10
MOST_SAMPLES = 100_000
"""Of one property at one depth."""

ByDepth = dict[Depth | None, Observations]


def job_survey(job: Job, grid: Grid) -> Survey:
    assert job.samples
    formulas = {name: own.formula for name, own in job.properties.items() if own.formula}
    # In a formula, a name is another property if there is one, and otherwise a column.
    inputs = {
        name: {
            used: used if used in job.properties and used != name else f"column {used}"
            for used in formula.names
        }
        for name, formula in formulas.items()
    }
    variables = [own.variable(name) for name, own in job.properties.items() if name not in formulas]
    variables += [
        Variable(key, used)
        for used, key in dict.fromkeys(p for own in inputs.values() for p in own.items())
        if key != used
    ]
    layout = job.samples.layout(job.wide_depths, job.validation.column, job.validation.holdout)
    survey = read_survey(layout, variables, grid)
    found: dict[str, ByDepth] = {}
    for observations in survey.observations:
        found.setdefault(observations.property, {})[observations.depth] = observations
    depths = list(next(iter(found.values()), {}))
    unclosed = dict(job.wholes)
    for name in _in_order({name: set(own.values()) for name, own in inputs.items()}):
        if name in formulas:
            # A function of texture takes parts that sum to their total.
            _close_wholes(unclosed, found)
            at = (
                {used: found[key][depth] for used, key in inputs[name].items()} for depth in depths
            )
            calculated = (_calculate(job, name, own, survey.address) for own in at)
            found[name] = {own.depth: own for own in calculated}
    _close_wholes(unclosed, found)
    return replace(
        survey, observations=tuple(own for name in job.properties for own in found[name].values())
    )


def _close_wholes(unclosed: dict[str, tuple[str, ...]], found: dict[str, ByDepth]) -> None:
    """Close, and strike off, the compositions whose parts are all there."""
    for whole in [name for name, parts in unclosed.items() if found.keys() >= set(parts)]:
        by_depth = list(zip(*(found[part].values() for part in unclosed.pop(whole)), strict=True))
        total = combining.composition_total(whole, by_depth[0])
        for parts in by_depth:
            for part, closed in zip(parts, combining.close(parts, total), strict=True):
                kept = closed.records["fault"] == ""
                closed.records["error"][kept] = _behind(closed, part)["error"]
                found[closed.property][closed.depth] = closed


def _behind(result: Observations, source: Observations) -> NDArray:
    """The record of a source for each kept record of a result that was made from it."""
    position = {name: i for i, name in enumerate(combining.sample_names(source, source.records))}
    return source.records[
        [position[name] for name in combining.sample_names(result, result.kept())]
    ]


def _in_order(needs: dict[str, set[str]]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        circle = " and ".join(error.args[1][:-1])
        raise InputError(
            f"The properties {circle} are calculated from each other. Give one a column."
        ) from None


def _calculate(
    job: Job, name: str, inputs: Mapping[str, Observations], address: str
) -> Observations:
    """One depth of a property. Its error joins those of its inputs to the one that the job states."""
    section = job.properties[name]
    try:
        formula = section.calculation(
            {
                used: job.properties[own.property].unit
                for used, own in inputs.items()
                if own.property == used
            }
        )
        calculated = combining.calculate(name, formula, inputs)
        records = {used: _behind(calculated, own) for used, own in inputs.items()}
        values, errors = (
            {used: own[field] for used, own in records.items()} for field in ("value", "error")
        )
        if isinstance(formula, Pedotransfer):
            formula.check(values)
    except InputError as error:
        raise InputError(f"properties.{name}: {error}") from None
    kept, (low, high) = calculated.kept(), section.limits
    if len(outside := kept[(kept["value"] < low) | (kept["value"] > high)]):
        raise InputError(
            f"{address}, row {outside[0]['rows']}: {calculated.label()} comes to {outside[0]['value']:g}, "
            f"outside the bounds {low:g} to {high:g}. Correct the row, or widen the bounds."
        )
    carried = carried_error(formula, values, errors)
    calculated.records["error"][calculated.records["fault"] == ""] = np.hypot(
        carried, float(section.error or 0)
    )
    return calculated


def require_enough(survey: Survey) -> None:
    """Refuse a property that too few sites, or too many samples, are left for."""
    for target in survey.observations:
        sites = target.kept()["site"]
        count = len(np.unique(survey.sites.groups[sites[~survey.sites.holdout[sites]]]))
        if len(sites) > MOST_SAMPLES:
            raise InputError(
                f"{survey.address} has {len(sites):,} samples of {target.label()}, and the limit is "
                f"{MOST_SAMPLES:,}. Thin them, or map the area in parts."
            )
        if count < LEAST_SITES:
            faults = Counter(
                e.reason
                for e in survey.ledger()
                if e.status == "dropped"
                and e.property in ("", target.property)
                and e.depth in ("", depth_label(target.depth))
            )
            dropped = "; ".join(f"{n:,} {reason}" for reason, n in faults.most_common(4)) or "none"
            raise InputError(
                f"{survey.address} leaves {count} sites for {target.label()}, and a map needs {LEAST_SITES}. "
                f"Dropped: {dropped}. Add samples, or check the columns, the depths (in cm) and the area."
            )
