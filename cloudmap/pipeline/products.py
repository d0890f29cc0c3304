"""What is modelled, and how each map follows from the models.

A target is one quantity at one depth with a model of its own. Most maps show one target. The parts
of a composition come from its log-ratios, and a derived map from the targets that it names.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cloudmap.job.job import file_name
from cloudmap.models.transforms import TransformName
from cloudmap.pipeline.statistics import Statistics
from cloudmap.samples.layout import Depth
from cloudmap.samples.observations import Observations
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
