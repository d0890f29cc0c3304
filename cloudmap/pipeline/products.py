"""What is modelled, and how each map follows from the models.

A target is one quantity at one depth with a model of its own. Most maps show one target. The parts
of a composition come from its log-ratios, and a derived map from the targets that it names.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.job.job import Job, file_name
from cloudmap.job.properties import Mapped
from cloudmap.models.transforms import TransformName, fit_transform
from cloudmap.pipeline.statistics import Statistics
from cloudmap.samples import combining
from cloudmap.samples.layout import Depth
from cloudmap.samples.observations import Observations, Survey
from cloudmap.soil import texture
from cloudmap.soil.expression import Expression


def _stem(name: str, depth: Depth | None) -> str:
    return file_name(name) + (f"_{depth.label}" if depth else "")


@dataclass(frozen=True, eq=False)
class Target:
    observations: Observations
    bounds: tuple[float, float] = (-math.inf, math.inf)
    transform: TransformName = "none"

    @property
    def stem(self) -> str:
        return _stem(self.observations.property, self.observations.depth)


@dataclass(frozen=True)
class Output:
    """One property at one depth, as it is published."""

    name: str
    depth: Depth | None
    unit: str
    statistics: Statistics

    @property
    def stem(self) -> str:
        return _stem(self.name, self.depth)


@dataclass(frozen=True)
class Whole:
    """The properties that some consecutive targets give: one as it is, or the parts of a total."""

    names: tuple[str, ...]
    total: float | None = None

    @property
    def targets(self) -> int:
        return max(len(self.names) - 1, 1)


@dataclass(frozen=True)
class Formula:
    """From the values of a product's targets, (target, ...), to those of its outputs.

    An expression's inputs are held above their ``floors``, so that a ratio never divides by zero.
    """

    wholes: tuple[Whole, ...]
    expression: Expression | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    floors: Mapping[str, float] = field(default_factory=dict)

    def __call__(self, values: NDArray) -> list[NDArray]:
        named: dict[str, NDArray] = {}
        start = 0
        for whole in self.wholes:
            own, start = values[start : start + whole.targets], start + whole.targets
            parts = own if whole.total is None else texture.from_ilr(own) * (whole.total / 100)
            named |= dict(zip(whole.names, parts, strict=True))
        named |= {name: np.maximum(named[name], floor) for name, floor in self.floors.items()}
        return (
            [np.clip(self.expression(named), *self.bounds)]
            if self.expression
            else list(named.values())
        )


@dataclass(frozen=True, eq=False)
class Product:
    """Outputs that are predicted together, and what was observed of each. No formula: one target."""

    targets: tuple[Target, ...]
    outputs: tuple[Output, ...]
    observed: tuple[Observations, ...]
    formula: Formula | None = None


def plan_products(job: Job, survey: Survey) -> list[Product]:
    depths = dict.fromkeys(own.depth for own in survey.observations)
    found = [product for depth in depths for product in _at_depth(job, survey, depth)]
    order = [*job.properties, *job.derived]
    return sorted(found, key=lambda product: order.index(product.outputs[0].name))


def _at_depth(job: Job, survey: Survey, depth: Depth | None) -> Iterator[Product]:
    observed = {own.property: own for own in survey.observations if own.depth == depth}

    def output(name: str, section: Mapped, latent: bool = False) -> Output:
        levels, thresholds = (
            tuple(sorted(set(own))) for own in (job.maps.quantiles, section.thresholds)
        )
        return Output(name, depth, section.unit, Statistics(levels, thresholds, latent))

    sources: dict[str, tuple[Whole, tuple[Target, ...]]] = {}
    for name, names in job.wholes.items():
        parts = tuple(observed[part] for part in names)
        whole = Whole(names, total := combining.composition_total(name, parts))
        for part in names:
            low, high = job.properties[part].limits
            if low > 0 or high < total:
                raise InputError(
                    f"properties.{part}.bounds cannot be narrower than 0 to {total:g}, since the parts of "
                    f"{name} must sum to that. Widen them, or map the parts apart with compositions = {{}}."
                )
        targets = _log_ratios(name, parts, total)
        sources |= dict.fromkeys(names, (whole, targets))
        yield Product(
            targets,
            tuple(output(part, job.properties[part]) for part in names),
            parts,
            Formula((whole,)),
        )
    for name, section in job.properties.items():
        if name not in sources:
            target = Target(observed[name], _bounds(section, survey, name), section.transform)
            _check_transform(target)
            sources[name] = Whole((name,)), (target,)
            yield Product((target,), (output(name, section, job.model.latent),), (observed[name],))
    for name, derived in job.derived.items():
        expression = Expression(derived.expression)
        used = dict(sources[own] for own in expression.names)
        calculated = combining.calculate(
            name, expression, {own: observed[own] for own in expression.names}
        )
        least = {own: float(observed[own].kept()["value"].min()) for own in expression.names}
        floors = {own: value / 2 for own, value in least.items() if value > 0}
        targets = tuple(target for own in used.values() for target in own)
        yield Product(
            targets,
            (output(name, derived),),
            (calculated,),
            Formula(tuple(used), expression, derived.limits, floors),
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
