"""The mean-only model, which ignores the covariates. A map is worth drawing only if it beats it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cloudmap.models.training import Training


@dataclass(frozen=True, eq=False)
class Everywhere:
    """The empirical distribution of sorted ``values``, at each of n places."""

    values: np.ndarray
    n: int

    def mean(self) -> np.ndarray:
        return np.full(self.n, self.values.mean())

    def sd(self) -> np.ndarray:
        return np.full(self.n, self.values.std())

    def quantile(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        quantiles = np.quantile(self.values, levels, method="inverted_cdf")
        return np.repeat(quantiles[:, None], self.n, axis=1)

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        return np.full(self.n, np.searchsorted(self.values, value, "right") / len(self.values))


@dataclass(frozen=True, eq=False)
class BaselinePredictor:
    """Predicts the distribution of the sorted training ``values``, whatever the place."""

    values: np.ndarray

    @property
    def columns(self) -> tuple[int, ...]:
        return ()

    def predict(self, X: np.ndarray) -> Everywhere:
        return Everywhere(self.values, len(X))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"values": self.values}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["values"])


def fit_baseline(training: Training) -> BaselinePredictor:
    """The mean-only model of a table."""
    return BaselinePredictor(np.sort(np.asarray(training.y, float)))
