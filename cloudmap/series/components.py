"""Principal components of a series: dates are the variables and cells the samples.

Gaps are first bridged in each cell, linearly in time and level beyond its first and last
observation. The fit then needs only a count, a mean and a scatter matrix, which tiles contribute in
any order (Chan, Golub & LeVeque 1979). Dates are centred and not scaled, since they share a unit.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError

MOST_DATES = 1000
FEWEST_OBSERVATIONS = 3
"""A cell with fewer has no series to speak of: it takes no part in the fit and gets no scores."""
_BLOCK_VALUES = 1 << 16


@dataclass(frozen=True)
class Scatter:
    """Of some cells: their number, each date's mean, and Σ(x − mean)(x − mean)ᵀ."""

    count: int
    mean: NDArray[np.float64]
    matrix: NDArray[np.float64]

    @classmethod
    def of(cls, times: NDArray, values: NDArray, used: NDArray[np.bool_] | None = None) -> Scatter:
        """Of the cells in (date, ...) values that ``used`` marks, or of all."""
        dates = len(times)
        count, total, matrix, origin = 0, np.zeros(dates), np.zeros((dates, dates)), None
        for cells, block, enough in _bridged(times, values):
            if used is not None:
                enough &= used.reshape(-1)[cells]
            if not enough.any():
                continue
            if origin is None:  # near the mean, so that the sums of products do not cancel
                origin = block[:, enough].mean(axis=1)
            block -= origin[:, None]
            if not enough.all():
                block = block.compress(enough, axis=1)
            count += block.shape[1]
            total += block.sum(axis=1)
            matrix += block @ block.T
        if origin is None:
            return cls(0, total, matrix)
        return cls(count, origin + total / count, matrix - np.outer(total, total) / count)

    @classmethod
    def pooled(cls, parts: Iterable[Scatter]) -> Scatter:
        return reduce(cls._joined, parts)

    def _joined(self, other: Scatter) -> Scatter:
        if not other.count:
            return self
        count, step = self.count + other.count, other.mean - self.mean
        between = np.outer(step, step) * (self.count * other.count / count)
        mean = self.mean + step * (other.count / count)
        return Scatter(count, mean, self.matrix + other.matrix + between)


@dataclass(frozen=True)
class Basis:
    """``loadings`` is (component, date); ``explained`` is each component's share of the variance."""

    mean: NDArray[np.float64]
    loadings: NDArray[np.float64]
    explained: NDArray[np.float64]

    @classmethod
    def fit(cls, scatter: Scatter, components: int, subject: str) -> Basis:
        """The leading components, each with its largest loading positive, as in scikit-learn.

        One that explains nothing has no direction, so its loadings and scores are 0.
        """
        if scatter.count < 2:
            raise InputError(
                f"{subject} has fewer than two cells with {FEWEST_OBSERVATIONS} valid dates, too few "
                "for principal components. Check its extent, mask and valid_range."
            )
        variances, vectors = np.linalg.eigh(scatter.matrix)
        variances, loadings = variances[::-1][:components], vectors.T[::-1][:components]
        # Rounded, so that a tie goes to the earlier date however the cells were summed.
        largest = np.abs(loadings).round(9).argmax(axis=1)
        signs = np.sign(loadings[np.arange(components), largest])
        explained = variances / max(np.trace(scatter.matrix), np.finfo(float).tiny)
        real = explained > 1e-11
        return cls(scatter.mean, loadings * (signs * real)[:, None], explained * real)

    def scores(self, times: NDArray, values: NDArray) -> NDArray[np.float32]:
        """(date, ...) values as (component, ...) scores."""
        out = np.empty((len(self.loadings), values[0].size), np.float32)
        centre = (self.loadings @ self.mean)[:, None]
        for cells, block, enough in _bridged(times, values):
            out[:, cells] = np.where(enough, self.loadings @ block - centre, np.nan)
        return out.reshape(-1, *values.shape[1:])


def require_components(components: int, dates: int, subject: str) -> None:
    if dates > MOST_DATES:
        raise InputError(
            f"{subject} has {dates:,} dates, and principal components take at most {MOST_DATES:,}. "
            "Shorten the period, or use harmonics alone."
        )
    if not 1 <= components <= dates:
        raise InputError(
            f"{subject} has {dates} dates, so it cannot have {components} principal components. "
            f"Ask for 1 to {dates}."
        )


def _bridged(times: NDArray, values: NDArray) -> Iterator[tuple[slice, NDArray, NDArray]]:
    """Blocks that stay in cache: which cells, their series without gaps, and which have enough."""
    from cloudmap.series.bridging import bridge  # loads numba

    dates = len(times)
    flat = np.ascontiguousarray(values, np.float32).reshape(dates, -1)
    elapsed = (times - times[0]).astype(np.float32)
    # An odd number of cache lines, so that the rows of a block do not compete for cache sets.
    width = max(_BLOCK_VALUES // dates, 512) // 32 * 32 + 16
    for start in range(0, flat.shape[1], width):
        cells = slice(start, min(start + width, flat.shape[1]))
        block, counts = bridge(elapsed, flat, cells.start, cells.stop)
        yield cells, block, counts >= min(FEWEST_OBSERVATIONS, dates)
