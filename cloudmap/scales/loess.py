"""Local quadratic regression with its uncertainty (Cleveland & Devlin 1988), as R's ``loess``."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

LEAST_NEIGHBOURS = 6
"""The farthest two have no weight, and a quadratic would pass through any three."""


@dataclass(frozen=True, eq=False)
class Smooth:
    """The fit and its standard error at each place, and the degrees of freedom of the latter."""

    fit: np.ndarray
    standard_error: np.ndarray
    freedom: float

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        reach = stdtrit(self.freedom, 0.5 + level / 2) * self.standard_error
        return self.fit - reach, self.fit + reach


def loess(x: np.ndarray, y: np.ndarray, at: np.ndarray, span: float = 0.75) -> Smooth:
    """Smooth (n,) values at rising x, using the nearest share ``span`` of them with tricube weights.

    This is ``loess(y ~ x, surface = "direct", statistics = "exact")``. Fewer than six points are
    joined by straight lines instead, with NaN for the uncertainty.
    """
    if len(x) < LEAST_NEIGHBOURS:
        return Smooth(np.interp(at, x, y), np.full(len(at), np.nan), np.nan)
    neighbours = int(np.clip(np.floor(span * len(x) + 1e-5), LEAST_NEIGHBOURS, len(x)))
    rest = np.eye(len(x)) - _operator(x, x, neighbours)
    square = rest.T @ rest
    first, second = np.trace(square), np.sum(square**2)
    scatter = np.sqrt(np.sum((rest @ y) ** 2) / first)
    operator = _operator(x, at, neighbours)
    return Smooth(operator @ y, scatter * np.linalg.norm(operator, axis=1), first**2 / second)


def _operator(x: np.ndarray, at: np.ndarray, neighbours: int) -> np.ndarray:
    """The (len(at), n) weights that turn values into the fit."""
    offsets = x - at[:, None]
    offsets = offsets / np.sort(np.abs(offsets), axis=1)[:, [neighbours - 1]]
    roots = np.maximum(1 - np.abs(offsets) ** 3, 0) ** 1.5
    design = roots[..., None] * offsets[..., None] ** np.arange(3)
    return np.linalg.pinv(design)[:, 0] * roots
