"""A job's samples: its measured properties, those calculated from them, and closed compositions."""

import graphlib
from collections import Counter
from dataclasses import replace

import numpy as np

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.job.job import Job
from cloudmap.job.properties import PropertySection
from cloudmap.samples import combining
from cloudmap.samples.layout import Depth, Variable
from cloudmap.samples.observations import Observations, Survey, read_survey

LEAST_SITES = 10
MOST_SAMPLES = 200_000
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
    for name in _in_order({name: set(own.values()) for name, own in inputs.items()}):
        if name in formulas:
            at = {
                depth: {used: found[key][depth] for used, key in inputs[name].items()}
                for depth in depths
            }
            calculated = (combining.calculate(name, formulas[name], at[depth]) for depth in depths)
            found[name] = {
                own.depth: _checked(own, job.properties[name], survey.address) for own in calculated
            }
    for whole, parts in job.wholes.items():
        total = combining.composition_total(whole, [found[part][depths[0]] for part in parts])
        for depth in depths:
            for closed in combining.close([found[part][depth] for part in parts], total):
                found[closed.property][depth] = closed
    return replace(
        survey, observations=tuple(own for name in job.properties for own in found[name].values())
    )


def _in_order(needs: dict[str, set[str]]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        circle = " and ".join(error.args[1][:-1])
        raise InputError(
            f"The properties {circle} are calculated from each other. Give one a column."
        ) from None


def _checked(calculated: Observations, section: PropertySection, address: str) -> Observations:
    kept, (low, high) = calculated.kept(), section.limits
    if len(outside := kept[(kept["value"] < low) | (kept["value"] > high)]):
        raise InputError(
            f"{address}, row {outside[0]['rows']}: {calculated.label()} comes to {outside[0]['value']:g}, "
            f"outside the bounds {low:g} to {high:g}. Correct the row, or widen the bounds."
        )
    calculated.records["error"] = section.error or 0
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
                and e.depth in ("", target.depth and target.depth.label)
            )
            dropped = "; ".join(f"{n:,} {reason}" for reason, n in faults.most_common(4)) or "none"
            raise InputError(
                f"{survey.address} leaves {count} sites for {target.label()}, and a map needs {LEAST_SITES}. "
                f"Dropped: {dropped}. Add samples, or check the columns, the depths (in cm) and the area."
            )
