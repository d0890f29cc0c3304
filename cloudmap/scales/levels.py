"""Which columns belong to a Gaussian pyramid, and which of them each model of a sequence sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from cloudmap.models.training import Column

Direction = Literal["additive", "subtractive"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)


@dataclass(frozen=True, eq=False)
class Levels:
    """``of_column`` has each column's octave, and NaN for one that exists at a single scale only."""

    of_column: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        scaled = {(own.source, own.attribute) for own in columns if own.octave > 0}
        return cls(
            np.array([c.octave if (c.source, c.attribute) in scaled else np.nan for c in columns])
        )

    @property
    def octaves(self) -> np.ndarray:
        """The levels, finest first. Level o has cells 2^o times the grid's."""
        return np.unique(self.of_column[np.isfinite(self.of_column)])

    def between(self, finest: float, coarsest: float, others: bool) -> np.ndarray:
        """The indices of the columns of those levels and, with ``others``, of all outside pyramids."""
        within = (self.of_column >= finest) & (self.of_column <= coarsest)
        return np.flatnonzero(within | (others & np.isnan(self.of_column)))

    def sequence(self, direction: Direction, others: bool = False) -> list[np.ndarray]:
        """For each level, the columns of its model (Rentschler et al. 2022).

        An additive model has that level and all finer ones, a subtractive one all coarser ones.
        """
        if direction == "additive":
            return [self.between(0, octave, others) for octave in self.octaves]
        return [self.between(octave, math.inf, others) for octave in self.octaves]


def highest_octave(variogram_range: float, cell_size: float) -> int:
    """The last octave whose cells are no larger than the range; both are in one unit.

    >>> highest_octave(13_000, 5)
    11
    """
    return math.floor(math.log2(max(variogram_range / cell_size, 1)))
