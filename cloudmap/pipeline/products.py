"""What is modelled, and how each map follows from the models.

A target is one quantity at one depth with a model of its own. Most maps show one target. The parts
of a composition come from its log-ratios, and a derived map from the targets that it names.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.job.job import Job, file_name
from cloudmap.job.properties import Mapped
from cloudmap.models.transforms import TransformName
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
    """From the values of a product's targets, (target, ...), to those of its outputs."""

    wholes: tuple[Whole, ...]
    expression: Expression | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def __call__(self, values: NDArray) -> list[NDArray]:
        named: dict[str, NDArray] = {}
        start = 0
        for whole in self.wholes:
            own, start = values[start : start + whole.targets], start + whole.targets
            parts = own if whole.total is None else texture.from_ilr(own) * (whole.total / 100)
            named |= dict(zip(whole.names, parts, strict=True))
        return (
            [np.clip(self.expression(named), *self.bounds)]
            if self.expression
            else list(named.values())
        )

    def to_json(self) -> dict[str, object]:
        return {
            "wholes": [asdict(whole) for whole in self.wholes],
            "expression": self.expression and self.expression.text,
            "bounds": [bound if math.isfinite(bound) else None for bound in self.bounds],
        }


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
        whole = Whole(names, combining.composition_total(name, parts))
        targets = _log_ratios(name, parts, whole.total or 100)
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
            sources[name] = Whole((name,)), (target,)
            yield Product((target,), (output(name, section, job.model.latent),), (observed[name],))
    for name, derived in job.derived.items():
        expression = Expression(derived.expression)
        used = dict(sources[own] for own in expression.names)
        calculated = combining.calculate(
            name, expression, {own: observed[own] for own in expression.names}
        )
        targets = tuple(target for own in used.values() for target in own)
        yield Product(
            targets,
            (output(name, derived),),
            (calculated,),
            Formula(tuple(used), expression, derived.limits),
        )


def _bounds(section: Mapped, survey: Survey, name: str) -> tuple[float, float]:
    """Without bounds, a property that was never measured below zero is not mapped below it."""
    lowest = min(own.kept()["value"].min() for own in survey.observations if own.property == name)
    return section.bounds or (0.0 if lowest >= 0 else -math.inf, math.inf)


def _log_ratios(name: str, parts: tuple[Observations, ...], total: float) -> tuple[Target, ...]:
    percent = np.stack([part.kept()["value"] for part in parts]) * (100 / total)
    return tuple(
        Target(
            replace(
                parts[0],
                property=f"{name}_ilr{i}",
                records=combining.with_values(parts[0].kept(), ratio),
            )
        )
        for i, ratio in enumerate(texture.to_ilr(texture.replace_zeros(percent)), start=1)
    )
