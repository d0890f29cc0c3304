"""What the scale analysis finds for one property at one depth."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.training import Training
from cloudmap.scales.levels import DIRECTIONS, Direction
from cloudmap.scales.protocol import Trial
from cloudmap.scales.relevance import Curve, relevant_range
from cloudmap.scales.variogram import (
    SHAPES,
    EmpiricalVariogram,
    VariogramModel,
    empirical_variogram,
    fit_variogram,
    practical_range,
)


@dataclass(frozen=True, eq=False)
class Variography:
    """A model of each of ``SHAPES``, or none if the sites are too few or too clustered to fit one.

    ``reach`` is the ``practical_range``, which never exceeds the cutoff.
    """

    empirical: EmpiricalVariogram
    models: tuple[VariogramModel, ...]
    reach: float

    @classmethod
    def of(cls, xy: np.ndarray, values: np.ndarray) -> Self:
        empirical = empirical_variogram(xy, values)
        try:
            models = tuple(fit_variogram(empirical, shape) for shape in SHAPES)
        except InputError:
            models = ()
        return cls(empirical, models, practical_range(xy, values))

    @property
    def has_range(self) -> bool:
        """Whether the semivariance rises and then levels off within the cutoff."""
        return self.reach < self.empirical.cutoff

    def to_arrays(self) -> dict[str, object]:
        models = [astuple(model)[1:] for model in self.models]
        return vars(self.empirical) | {"models": models, "reach": self.reach}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        empirical = EmpiricalVariogram(
            arrays["pairs"], arrays["distance"], arrays["semivariance"], float(arrays["cutoff"])
        )
        fitted = zip(SHAPES, arrays["models"].tolist(), strict=False)
        models = tuple(VariogramModel(shape, *numbers) for shape, numbers in fitted)
        return cls(empirical, models, float(arrays["reach"]))


@dataclass(frozen=True, eq=False)
class ModelSequence:
    """One direction's models. Each array has a value for each level.

    ``r2`` is the squared correlation of all held-out predictions with the samples. ``fold_r2`` is
    its mean within folds, which caret reports, and which small folds inflate.
    """

    curve: Curve
    covariates: np.ndarray
    mtry: np.ndarray
    rmse: np.ndarray
    r2: np.ndarray
    fold_r2: np.ndarray

    @classmethod
    def of(cls, table: Training, trials: Sequence[Trial], covariates: Sequence[int]) -> Self:
        curve = Curve.of(table, trials)
        return cls(
            curve,
            np.array(covariates),
            np.array([trial.mtry for trial in trials]),
            np.sqrt(curve.errors.sum(axis=1) / len(table.y)),
            np.array([_mean_r2(table.y, own.predicted, 0 * own.folds) for own in trials]),
            np.array([_mean_r2(table.y, own.predicted, own.folds) for own in trials]),
        )


@dataclass(frozen=True, eq=False)
class Finding:
    """``depth`` is a label, "" for one-layer data. ``logged`` variograms are of the logarithm."""

    name: str
    depth: str
    unit: str
    logged: bool
    variography: Variography
    octaves: np.ndarray
    sequences: Mapping[Direction, ModelSequence]

    @property
    def sites(self) -> int:
        return len(self.sequences["additive"].curve.departures)

    @property
    def relevant(self) -> tuple[float, float] | None:
        curves = (self.sequences[direction].curve for direction in DIRECTIONS)
        return relevant_range(self.octaves, *curves)


def _mean_r2(observed: np.ndarray, predicted: np.ndarray, folds: np.ndarray) -> float:
    """Over the folds of all repeats, both (repeat, sample). Folds without variation are left out."""
    labels = (folds + np.arange(len(folds))[:, None] * (folds.max() + 1)).ravel()
    a, b = (
        own - (np.bincount(labels, own) / np.bincount(labels))[labels]
        for own in (np.tile(observed - observed[0], len(folds)), predicted.ravel())
    )
    spread = np.bincount(labels, a * a) * np.bincount(labels, b * b)
    varied = spread > 1e-20 * spread.max()
    squares = np.bincount(labels, a * b)[varied] ** 2 / spread[varied]
    return float(squares.mean()) if varied.any() else np.nan
