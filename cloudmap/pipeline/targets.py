"""From a job's samples to the targets that are modelled, and the products that they give."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cloudmap.errors import InputError
from cloudmap.job.job import Job
from cloudmap.job.properties import Mapped
from cloudmap.models.transforms import fit_transform
from cloudmap.pipeline.products import Formula, Output, Product, Target, Whole
from cloudmap.pipeline.statistics import Statistics
from cloudmap.samples import combining
from cloudmap.samples.layout import Depth
from cloudmap.samples.observations import Observations, Survey
from cloudmap.soil import texture
from cloudmap.soil.expression import Expression

_Source = tuple[Whole, tuple[Target, ...]]
"""The whole to which a property belongs, and that whole's targets."""


def plan_products(job: Job, survey: Survey) -> list[Product]:
    depths = dict.fromkeys(own.depth for own in survey.observations)
    found = [product for depth in depths for product in _at_depth(job, survey, depth)]
    order = [*job.properties, *job.derived]
    return sorted(found, key=lambda product: order.index(product.outputs[0].name))


def _at_depth(job: Job, survey: Survey, depth: Depth | None) -> Iterator[Product]:
    observed = {own.property: own for own in survey.observations if own.depth == depth}
    sources: dict[str, _Source] = {}
    for name, names in job.wholes.items():
        parts = tuple(observed[part] for part in names)
        whole = Whole(names, total := _total(job, name, parts))
        targets = _log_ratios(name, parts, total)
        sources |= dict.fromkeys(names, (whole, targets))
        outputs = tuple(_output(job, part, depth) for part in names)
        yield Product(targets, outputs, parts, Formula((whole,)))
    for name, section in job.properties.items():
        if name not in sources:
            target = Target(observed[name], _bounds(section, survey, name), section.transform)
            _check_transform(target)
            sources[name] = Whole((name,)), (target,)
            output = _output(job, name, depth, job.model.latent)
            yield Product((target,), (output,), (observed[name],))
    for name in job.derived:
        yield _derived(job, _output(job, name, depth), observed, sources)


def _output(job: Job, name: str, depth: Depth | None, latent: bool = False) -> Output:
    section = job.properties.get(name) or job.derived[name]
    levels, thresholds = (
        tuple(sorted(set(own))) for own in (job.maps.quantiles, section.thresholds)
    )
    return Output(name, depth, section.unit, Statistics(levels, thresholds, latent))


def _total(job: Job, name: str, parts: tuple[Observations, ...]) -> float:
    """What the parts have been scaled to sum to, once their bounds are known to allow it."""
    total = float(round(sum(part.kept()["value"][0] for part in parts)))
    for part in parts:
        low, high = job.properties[part.property].limits
        if low > 0 or high < total:
            raise InputError(
                f"properties.{part.property}.bounds cannot be narrower than 0 to {total:g}, since the parts "
                f"of {name} must sum to that. Widen them, or map the parts apart with compositions = {{}}."
            )
    return total


def _derived(
    job: Job, output: Output, observed: Mapping[str, Observations], sources: Mapping[str, _Source]
) -> Product:
    section = job.derived[output.name]
    expression = Expression(section.expression)
    inputs = {name: observed[name] for name in expression.names}
    used = dict(sources[name] for name in inputs)
    least = {name: float(own.kept()["value"].min()) for name, own in inputs.items()}
    floors = {name: value / 2 for name, value in least.items() if value > 0}
    return Product(
        tuple(target for own in used.values() for target in own),
        (output,),
        (combining.calculate(output.name, expression, inputs),),
        Formula(tuple(used), expression, section.limits, floors),
    )


def _check_transform(target: Target) -> None:
    kept = target.observations.kept()
    try:
        if target.transform != "auto":
            fit_transform(target.transform, kept["value"], target.bounds)
    except InputError as error:
        least = (
            "" if target.transform == "logit" else f" (row {kept['rows'][kept['value'].argmin()]})"
        )
        raise InputError(f"properties.{target.observations.property}{least}: {error}") from None


def _bounds(section: Mapped, survey: Survey, name: str) -> tuple[float, float]:
    """Without bounds, a property that was never measured below zero is not mapped below it."""
    lowest = min(own.kept()["value"].min() for own in survey.observations if own.property == name)
    return section.bounds or (0.0 if lowest >= 0 else -math.inf, math.inf)


def _log_ratios(name: str, parts: tuple[Observations, ...], total: float) -> tuple[Target, ...]:
    """The parts' errors carry over to first order, as errors of their logarithms of at most 1."""
    percent, errors = (
        np.stack([part.kept()[field] for part in parts]) * (100 / total)
        for field in ("value", "error")
    )
    percent, basis = texture.replace_zeros(percent), texture.to_ilr(np.exp(np.eye(len(parts))))
    spreads = np.sqrt(basis**2 @ np.minimum(errors / percent, 1) ** 2)
    targets = []
    for i, (ratio, spread) in enumerate(zip(texture.to_ilr(percent), spreads, strict=True), 1):
        records = combining.with_values(parts[0].kept(), ratio)
        records["error"] = spread
        targets.append(Target(replace(parts[0], property=f"{name}_ilr{i}", records=records)))
    return tuple(targets)
