"""Monotone transforms that bring a soil property to a scale on which its errors are even."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cloudmap.errors import InputError, suggest

TransformName = Literal["auto", "none", "sqrt", "log", "log1p", "logit"]
TRANSFORMS = ("none", "sqrt", "log", "log1p", "logit")


@dataclass(frozen=True)
class Transform:
    """z = (g(t) − centre) / spread, with t = (y − origin) / width and g named by ``name``.

    The logarithms go on as straight lines above t = ``knee``, which lies beyond every sample:
    otherwise the wide distribution of a cell far from the data would have an absurd mean.
    The inverse is clipped to ``lower`` and ``upper``.
    """

    name: str = "none"
    lower: float = -math.inf
    upper: float = math.inf
    origin: float = 0.0
    width: float = 1.0
    knee: float = math.inf
    centre: float = 0.0
    spread: float = 1.0

    def forward(self, y: np.ndarray) -> np.ndarray:
        """Transformed values; ±inf for those beyond the transform's domain."""
        t = (np.asarray(y, dtype=float) - self.origin) / self.width
        with np.errstate(divide="ignore"):
            if self.name == "sqrt":
                t = np.where(t < 0, -np.inf, np.sqrt(np.abs(t)))
            elif self.name == "logit":
                t = np.log(np.maximum(t, 0)) - np.log(np.maximum(1 - t, 0))
            elif self.name != "none":
                t = np.log(np.clip(t, 0, self.knee)) + np.maximum(t / self.knee - 1, 0)
        return (t - self.centre) / self.spread

    def inverse(self, z: np.ndarray) -> np.ndarray:
        """Values on the property's own scale, within its bounds."""
        t = z * self.spread + self.centre
        if self.name == "sqrt":
            t = np.maximum(t, 0) ** 2
        elif self.name == "logit":
            t = 1 / (1 + np.exp(-np.maximum(t, -700)))
        elif self.name != "none":
            bend = np.minimum(t, math.log(self.knee))
            t = np.exp(bend) * (1 + (t - bend))
        return np.clip(t * self.width + self.origin, self.lower, self.upper)

    def carry_error(self, y: np.ndarray, error: np.ndarray) -> np.ndarray:
        """The sd on the transformed scale of measurements y with sd ``error``.

        A secant over y ± error, kept within the samples' range: a tangent is infinite at a bound.
        """
        low, high = np.maximum(y - error, y.min()), np.minimum(y + error, y.max())
        rise, run = self.forward(high) - self.forward(low), high - low
        return error * np.divide(rise, run, out=np.zeros_like(rise), where=run > 0)


def fit_transform(name: str, y: np.ndarray, bounds: tuple[float, float]) -> Transform:
    """The named transform, set so that samples y have mean 0 and sd 1.

    Roots and logarithms count from the lower bound if that is negative, else from zero. If samples
    lie on an end where the transform is infinite (0% clay), the end moves out by half the distance
    to the nearest other value, as for a detection limit.

    >>> fit_transform("log", np.array([0.0, 1.0, 8.0]), (0, 100)).origin
    -0.5
    """
    if name not in TRANSFORMS:
        raise InputError(f"Unknown transform {name!r}. {suggest(name, ('auto', *TRANSFORMS))}")
    transform = _unscaled(name, y, *bounds)
    z = transform.forward(y)
    # A constant has no spread; a token one keeps its predictions constant to rounding.
    spread = float(z.std()) if np.ptp(z) > 0 else 1e-12 * (abs(float(z[0])) or 1.0)
    return replace(transform, centre=float(z.mean()), spread=spread)


def candidate_transforms(y: np.ndarray, bounds: tuple[float, float]) -> list[Transform]:
    """The transforms that suit samples y, the plainest first."""
    names = ["none"]
    if np.ptp(y) > 0 and y.min() >= _floor(bounds[0]):
        names += ["sqrt", "log"] + ["logit"] * math.isfinite(bounds[1] - bounds[0])
    return [fit_transform(name, y, bounds) for name in names]


def _floor(lower: float) -> float:
    return lower if -math.inf < lower < 0 else 0.0


def _unscaled(name: str, y: np.ndarray, lower: float, upper: float) -> Transform:
    if name == "none":
        return Transform(name, lower, upper)
    if name == "logit":
        if not math.isfinite(upper - lower):
            raise InputError("The logit transform needs two finite bounds. Set bounds = [0, 100].")
        origin = lower - _margin(y - lower)
        return Transform(name, lower, upper, origin, upper + _margin(upper - y) - origin)
    floor = _floor(lower)
    if y.min() < floor:
        raise InputError(
            f"The {name} transform cannot take the value {y.min():g}. "
            'Set transform = "none", or give the property a lower bound.'
        )
    origin = floor - {"sqrt": 0.0, "log1p": 1.0, "log": _margin(y - floor)}[name]
    return Transform(name, max(lower, floor), upper, origin, knee=2 * float(y.max() - origin))


def _margin(gaps: np.ndarray) -> float:
    clear = gaps > 1e-12 * gaps.max()  # a value within rounding of an end lies on it
    if clear.all():
        return 0.0
    return float(gaps[clear].min()) / 2 if clear.any() else 1.0
