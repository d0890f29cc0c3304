"""What every fitted model offers, so that validation and mapping need not know its kind."""

from collections.abc import Mapping, Sequence
from typing import Protocol, Self

import numpy as np


class Distribution(Protocol):
    """A new measurement at each of n places: on the property's own scale, within its bounds."""

    def mean(self) -> np.ndarray:
        """(n,) expected values."""

    def sd(self) -> np.ndarray:
        """(n,) standard deviations, measurement noise included."""

    def quantile(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """(len(levels), n) quantiles, for levels strictly between 0 and 1."""

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        """(n,) probabilities of a measurement no greater than ``value``, a scalar or (n,)."""


class Predictor(Protocol):
    """A fitted model."""

    @property
    def columns(self) -> tuple[int, ...]:
        """The indices of the training columns that ``predict`` takes, in its order."""

    def predict(self, X: np.ndarray) -> Distribution:
        """Predict at finite rows X, (n, len(columns)), of any float type and memory order.

        A row's result does not depend on the other rows, beyond rounding.
        """

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The whole model as plain numeric or string arrays, fit for an npz file without pickle."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The model that ``to_arrays`` described."""
