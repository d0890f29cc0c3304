"""The skill of a sequence's models, and the range of scales that the two sequences point to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cloudmap.models.training import Training
from cloudmap.scales.protocol import Trial

NEGLIGIBLE = 0.01
"""A share of the variance that is not worth another level, however sure it is."""


@dataclass(frozen=True, eq=False)
class Curve:
    """One sequence, by site: squared ``errors`` (level, site), and squared ``departures`` from the mean."""

    errors: np.ndarray
    departures: np.ndarray

    @classmethod
    def of(cls, table: Training, trials: Sequence[Trial]) -> Self:
        sites = table.group_numbers
        errors = [np.mean((trial.predicted - table.y) ** 2, axis=0) for trial in trials]
        return cls(
            np.array([np.bincount(sites, own) for own in errors]),
            np.bincount(sites, (table.y - table.y.mean()) ** 2),
        )

    @property
    def explained(self) -> np.ndarray:
        """(level,) explained variance, 1 − SSE/SST; NaN for a property that never varies."""
        return 1 - self._share(self.errors)[0]

    @property
    def standard_error(self) -> np.ndarray:
        """(level,) that of ``explained``, from which sites happened to be sampled."""
        return self._share(self.errors)[1]

    @property
    def has_skill(self) -> bool:
        """Whether any model beats the mean by two standard errors."""
        return bool(np.any(self.explained > 2 * self.standard_error))

    def as_good_as_best(self) -> np.ndarray:
        """The levels around the best that are within one standard error of it, paired by site.

        They end at two worse levels in a row, since a single one is often the forest's own noise.
        """
        best = self.explained.argmax()
        loss, standard_error = self._share(self.errors - self.errors[best])
        worse = loss > np.maximum(standard_error, NEGLIGIBLE)
        runs = np.cumsum(worse & np.append(worse[1:], False))
        return np.flatnonzero(~worse & (runs == runs[best]))

    def _share(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sums over sites as a share of SST, and the standard error of such a ratio estimator."""
        total = self.departures.sum() or np.nan
        share = squares.sum(axis=1) / total
        return share, np.linalg.norm(squares - share[:, None] * self.departures, axis=1) / total


def relevant_range(
    octaves: np.ndarray, additive: Curve, subtractive: Curve
) -> tuple[float, float] | None:
    """The finest and the coarsest octave that matter, or None if the levels explain nothing.

    One end is where adding coarser levels stops helping, and the other where dropping finer ones
    starts to hurt. If they cross, the levels between them can stand in for each other.
    """
    if not (additive.has_skill or subtractive.has_skill):
        return None
    ends = octaves[[additive.as_good_as_best()[0], subtractive.as_good_as_best()[-1]]]
    return float(ends.min()), float(ends.max())
