"""Held-out predictions and their scores, pooled over folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.predictor import Distribution

INTERVAL = (0.05, 0.95)
CRPS_LEVELS = (np.arange(200) + 0.5) / 200


def crps(distribution: Distribution, observed: np.ndarray) -> np.ndarray:
    """Each row's continuous ranked probability score (Gneiting & Raftery 2007), in its own unit.

    CRPS = 2∫(1[o < q(τ)] − τ)(q(τ) − o) dτ, by the midpoint rule on 200 levels.
    """
    excess = distribution.quantile(CRPS_LEVELS) - observed
    return 2 * np.mean(((excess > 0) - CRPS_LEVELS[:, None]) * excess, axis=0)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for n samples that the model did not see.

    ``quantiles`` is (len(levels), n); every other array but ``levels`` is (n,). ``pit`` is the
    predicted probability of a value no greater than the observed one: uniform if calibrated.
    """

    levels: np.ndarray
    observed: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    quantiles: np.ndarray
    crps: np.ndarray
    pit: np.ndarray

    @classmethod
    def of(
        cls, distribution: Distribution, observed: np.ndarray, levels: Sequence[float] = (0.5,)
    ) -> Self:
        """Compare a prediction with (n,) observations. Levels 0.05 and 0.95 are always added."""
        observed, all_levels = np.asarray(observed, float), np.union1d(levels, INTERVAL)
        return cls(
            levels=all_levels,
            observed=observed,
            mean=distribution.mean(),
            sd=distribution.sd(),
            quantiles=distribution.quantile(all_levels),
            crps=crps(distribution, observed),
            pit=distribution.cdf(observed),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["HeldOut"]) -> Self:
        """The rows of several folds, one after another."""
        if any(not np.array_equal(part.levels, parts[0].levels) for part in parts):
            raise InputError("Folds with different quantile levels cannot be pooled.")
        columns = zip(*(part._by_row() for part in parts), strict=True)
        return cls(parts[0].levels, *(np.concatenate(column, axis=-1) for column in columns))

    def take(self, rows: np.ndarray) -> Self:
        """Some rows, given as indices or as a mask."""
        return type(self)(self.levels, *(column[..., rows] for column in self._by_row()))

    def quantile(self, level: float) -> np.ndarray:
        """The (n,) quantiles at one of ``levels``."""
        return self.quantiles[self.levels.tolist().index(level)]

    def _by_row(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)[1:]]


@dataclass(frozen=True)
class Scores:
    """With observed o and predicted mean p. A score that is undefined for the data is NaN.

    Attributes:
        bias: mean(p − o), positive where the map is too high.
        rse: Σ(o − p)²/Σ(o − ō)².
        explained_variance: 1 − rse, the model efficiency coefficient.
        concordance: 2·cov/(var o + var p + (ō − p̄)²) (Lin 1989).
        quantile_coverage: for each of ``levels``, the share of observations at or below the
            quantile. It should equal the level.
        interval_coverage, interval_width: of the closed interval from 5% to 95%.
    """

    n: int
    rmse: float
    mae: float
    bias: float
    rse: float
    explained_variance: float
    squared_correlation: float
    concordance: float
    levels: tuple[float, ...]
    quantile_coverage: tuple[float, ...]
    interval_coverage: float
    interval_width: float
    crps: float


def score(held_out: HeldOut) -> Scores:
    """Score all rows together, which is not the mean of each fold's scores."""
    observed, predicted = held_out.observed, held_out.mean
    error = predicted - observed
    o, p = _centred(observed), _centred(predicted)
    var_o, var_p, covariance = _mean(o * o), _mean(p * p), _mean(o * p)
    mse, bias = _mean(error**2), _mean(error)
    low, high = map(held_out.quantile, INTERVAL)
    return Scores(
        n=len(observed),
        rmse=math.sqrt(mse),
        mae=_mean(np.abs(error)),
        bias=bias,
        rse=_ratio(mse, var_o),
        explained_variance=1 - _ratio(mse, var_o),
        squared_correlation=_ratio(covariance**2, var_o * var_p),
        concordance=_ratio(2 * covariance, var_o + var_p + bias**2),
        levels=tuple(held_out.levels.tolist()),
        quantile_coverage=tuple(_mean(observed <= row) for row in held_out.quantiles),
        interval_coverage=_mean((low <= observed) & (observed <= high)),
        interval_width=_mean(high - low),
        crps=_mean(held_out.crps),
    )


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else math.nan


def _mean(values: np.ndarray) -> float:
    return _ratio(float(values.sum(dtype=float)), len(values))


def _centred(values: np.ndarray) -> np.ndarray:
    # Shifting first makes equal values exactly zero; their mean alone would leave rounding error.
    shifted = values - values[:1]
    return shifted - _mean(shifted)
