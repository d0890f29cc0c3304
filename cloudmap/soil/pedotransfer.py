"""Pedotransfer functions: properties that are hard to measure, estimated from easier ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.soil.texture import TOLERANCE, TOTAL

MOST_CARBON = 60.0
"""In percent: pure organic matter holds a little less."""


def field_capacity(clay: NDArray, silt: NDArray, carbon: NDArray) -> NDArray:
    """Water content at pF 2.5 in cm³/cm³, for European soils (Tóth et al. 2015, equation 9).

    Clay (under 2 µm), silt (2 to 50 µm) and organic carbon are in percent by mass. The coefficients
    are those of PTF09 in the authors' package euptf 1.4, whose RMSE is 0.055. NaN gives NaN.

    >>> round(float(field_capacity(20, 40, 1.5)), 4)
    0.3105
    """
    c = 1 / (np.maximum(carbon, 0) + 1)
    texture = 0.004527 * clay + 0.001535 * silt - 0.0000511 * silt * clay
    return 0.2449 + texture + c * (-0.1887 + 0.001442 * silt + 0.0008676 * clay)


def check_percentages(clay: NDArray, silt: NDArray, carbon: NDArray) -> None:
    """Refuse samples, (n,) each, whose size shows that they are in another unit than was stated."""
    fines = clay + silt
    if (np.minimum(np.minimum(clay, silt), carbon) < 0).any():
        fault = "clay, silt or carbon is negative"
    elif fines.max(initial=0) > TOTAL + TOLERANCE:
        fault = f"clay and silt add up to as much as {fines.max():.4g}%"
    elif len(fines) and fines.max() <= 1:
        fault = "clay and silt never add up to more than 1%, as if they were fractions"
    elif carbon.max(initial=0) > MOST_CARBON:
        fault = f"carbon reaches {carbon.max():.4g}%, more than organic matter holds"
    else:
        return
    raise InputError(f"in the units that the job states, {fault}. Correct the units or the values.")


@dataclass(frozen=True)
class Linear:
    """intercept + Σ coefficient · input."""

    intercept: float
    coefficients: Mapping[str, float]

    def __call__(self, **inputs: NDArray) -> NDArray:
        return self.intercept + np.sum(
            [k * inputs[name] for name, k in self.coefficients.items()], axis=0
        )


@dataclass(frozen=True)
class Pedotransfer:
    """A function, fed from named values in any units.

    Attributes:
        inputs: for each of the function's arguments, the name of its values and their factor.
        factor: from the function's own unit to the one wanted.
        guard: takes the function's arguments, and raises if they cannot be right.
    """

    function: Callable[..., NDArray]
    inputs: Mapping[str, tuple[str, float]]
    factor: float = 1.0
    guard: Callable[..., None] | None = None

    def __call__(self, values: Mapping[str, NDArray]) -> NDArray:
        return self.factor * self.function(**self._arguments(values))

    def check(self, values: Mapping[str, NDArray]) -> None:
        """Apply the guard to samples that have every value."""
        if self.guard:
            self.guard(**self._arguments(values))

    def _arguments(self, values: Mapping[str, NDArray]) -> dict[str, NDArray]:
        return {argument: values[name] * factor for argument, (name, factor) in self.inputs.items()}
