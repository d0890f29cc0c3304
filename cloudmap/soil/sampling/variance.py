"""The next sites that most reduce the variance of Gaussian processes, chosen one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cloudmap.models.process.predictor import ProcessPredictor


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A field's (m, m) posterior covariance at some cells, and the variance of a sample about it."""

    covariance: np.ndarray
    noise: float

    @classmethod
    def of(cls, process: ProcessPredictor, X: np.ndarray) -> "Uncertainty":
        """At rows X, (m, columns), on the scale that the process models, before its calibration."""
        basis, points = process.expansions[0], process.features.encode(X)
        assert basis.root is not None
        explained = basis.kernel.covariance(points, basis.points) @ basis.root.T
        covariance = basis.kernel.covariance(points, points)
        covariance -= explained @ explained.T
        return cls(covariance, process.noise)


def next_sites(fields: Sequence[Uncertainty], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells to sample in order, and the share of the variance that is left after each.

    A sample at c takes Σₓ cov(x, c)² / (var(c) + noise) from a field's summed variance, whatever
    its value (Cohn 1996). Each step takes the cell with the greatest mean share over the fields,
    and conditions on it. That costs one product with each covariance, which is never rewritten.
    """
    states = [_Conditioned(field, count) for field in fields]
    chosen, gains = np.empty(count, np.intp), np.empty(count)
    for step in range(count):
        gain = np.mean([state.gains() for state in states], axis=0)
        gain[chosen[:step]] = -np.inf
        chosen[step], gains[step] = gain.argmax(), gain.max()
        for state in states:
            state.observe(chosen[step], step)
    return chosen, 1 - np.cumsum(gains)


class _Conditioned:
    """The covariance C − UᵀU, with its diagonal and the sum of squares of each row."""

    def __init__(self, field: Uncertainty, count: int) -> None:
        self.field, self.factors = field, np.zeros((count, len(field.covariance)))
        self.variance = np.maximum(field.covariance.diagonal(), 0)
        self.squares = np.vecdot(field.covariance, field.covariance)
        self.total = self.variance.sum() or 1.0

    def gains(self) -> np.ndarray:
        return self.squares / (self.variance + self.field.noise) / self.total

    def observe(self, cell: int, step: int) -> None:
        covariance, earlier = self.field.covariance, self.factors[:step]
        u = (covariance[cell] - earlier[:, cell] @ earlier) / np.sqrt(
            self.variance[cell] + self.field.noise
        )
        self.squares += u * (u * (u @ u) - 2 * (covariance @ u - (earlier @ u) @ earlier))
        self.variance, self.factors[step] = np.maximum(self.variance - u**2, 0), u
