"""Soil quality ratings: each indicator is scored by its class, and the scores are combined."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError

Combination = Literal["mean", "sum", "min", "geometric"]


@dataclass(frozen=True)
class Indicator:
    """Rising ``breaks`` cut values into classes, and a value on a break is in the class above it."""

    breaks: tuple[float, ...]
    scores: tuple[float, ...]
    weight: float = 1.0

    def __post_init__(self) -> None:
        if len(self.scores) != len(self.breaks) + 1:
            raise InputError(
                f"{len(self.breaks)} breaks make {len(self.breaks) + 1} classes, but there are "
                f"{len(self.scores)} scores. Give one score for each class."
            )
        if (np.diff(self.breaks) <= 0).any():
            raise InputError("the breaks do not rise. List them from the smallest, each once.")

    def score(self, values: NDArray) -> NDArray:
        """NaN stays NaN.

        >>> Indicator((5.5, 7.5), (1, 3, 2)).score(np.array([5, 5.5, 8, np.nan])).tolist()
        [1.0, 3.0, 2.0, nan]
        """
        # Averaging a value over its own depth can leave it a rounding error under its break.
        classes = np.searchsorted(self.breaks, values + 1e-12 * np.abs(values), side="right")
        return np.where(np.isnan(values), np.nan, np.take(self.scores, classes))


@dataclass(frozen=True)
class Rating:
    """A weighted mean, sum or geometric mean of the scores, or the worst of them."""

    indicators: Mapping[str, Indicator]
    combine: Combination = "mean"

    def __post_init__(self) -> None:
        if self.combine == "geometric" and any(
            min(own.scores) < 0 for own in self.indicators.values()
        ):
            raise InputError(
                "a geometric mean takes no negative score. Change the scores, or combine."
            )
        if self.combine == "min" and any(own.weight != 1 for own in self.indicators.values()):
            raise InputError('the worst score, combine = "min", takes no weights. Remove them.')

    def __call__(self, values: Mapping[str, NDArray]) -> NDArray:
        """(n,) ratings, NaN where any indicator is."""
        scores = np.column_stack([own.score(values[name]) for name, own in self.indicators.items()])
        weights = np.array([own.weight for own in self.indicators.values()])
        if self.combine == "min":
            return scores.min(axis=1)
        if self.combine == "geometric":
            return np.prod(scores ** (weights / weights.sum()), axis=1)
        return scores @ weights / (weights.sum() if self.combine == "mean" else 1)
