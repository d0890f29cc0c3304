"""A predictive distribution of any shape, held as a short table of quantiles for each place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_TAIL = np.array([0, 2, 5, 10, 25, 50, 75])
LEVELS = np.concatenate([_TAIL, np.arange(100, 901, 50), 1000 - _TAIL[::-1]]) / 1000


def draw_positions(count: int | np.ndarray, levels: np.ndarray = LEVELS) -> np.ndarray:
    """Where levels fall among ``count`` sorted draws, each the middle of its share (Hazen)."""
    return np.clip(np.multiply.outer(levels, count) - 0.5, 0, count - 1)


def interpolate_rows(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Rows of an (m, n) table at fractional row numbers, (k,) or (k, n), within 0 to m − 1."""
    below = positions.astype(np.intp)
    above, fraction = np.ceil(positions).astype(np.intp), positions - below
    if positions.ndim == 1:
        low, high, fraction = table[below], table[above], fraction[:, None]
    else:
        low, high = (np.take_along_axis(table, rows, axis=0) for rows in (below, above))
    return low + fraction * (high - low)


@dataclass(frozen=True, eq=False)
class Tabulated:
    """Means and sds, (n,), and quantiles at ``LEVELS``, (31, n), joined by straight lines."""

    means: np.ndarray
    sds: np.ndarray
    table: np.ndarray

    @classmethod
    def empty(cls, n: int) -> Self:
        """Room for n places, to be filled by ``put``."""
        return cls(np.empty(n), np.empty(n), np.empty((len(LEVELS), n)))

    @classmethod
    def of_draws(cls, draws: np.ndarray, means: np.ndarray, levels: np.ndarray = LEVELS) -> Self:
        """Summarise (n, m) equally likely draws, which are overwritten.

        Other ``levels`` recalibrate: their quantiles are taken for those at ``LEVELS``.
        """
        draws.sort(axis=1)
        table = interpolate_rows(draws.T, draw_positions(draws.shape[1], levels))
        draws -= draws.mean(axis=1, keepdims=True)
        return cls(means, np.sqrt(np.vecdot(draws, draws) / draws.shape[1]), table)

    def put(self, places: slice, part: "Tabulated") -> None:
        """Fill in some places, while the table is being built."""
        self.means[places], self.sds[places] = part.means, part.sds
        self.table[:, places] = part.table

    def mean(self) -> np.ndarray:
        return self.means

    def sd(self) -> np.ndarray:
        return self.sds

    def quantile(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        positions = np.interp(levels, LEVELS, np.arange(len(LEVELS)))
        return interpolate_rows(self.table, np.asarray(positions))

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        passed = np.count_nonzero(self.table <= value, axis=0)
        above, places = passed.clip(1, len(LEVELS) - 1), np.arange(len(passed))
        low, high = self.table[above - 1, places], self.table[above, places]
        outside = np.where(np.isnan(low), np.nan, passed > 0)
        fraction = np.divide(value - low, high - low, out=outside, where=passed == above)
        return LEVELS[above - 1] + fraction * np.diff(LEVELS)[above - 1]
