"""The area of applicability (Meyer & Pebesma 2021): where cross-validation speaks for the map.

Covariates are standardised, classes as dummies, and multiplied by their importance. A place's
dissimilarity index is its distance to the nearest sample over the mean distance between samples.
It is inside if that is no more than held-out samples had, outliers aside.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist

from cloudmap.errors import InputError
from cloudmap.models.forest.classes import Classes
from cloudmap.models.training import Training
from cloudmap.validation.neighbours import Blocks

BATCH = 1024
MOST_PAIRED = 1500
# Distances are float32. With a threshold of zero, a sample's own place must still be inside.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Space:
    """Maps rows to points whose distances are in units of the dissimilarity index.

    The ``numeric`` columns and then a dummy for each of the class slots ``dummies`` are centred and
    multiplied by ``projection``, which weights them and turns them onto their principal axes.
    """

    numeric: np.ndarray
    dummies: np.ndarray
    centre: np.ndarray
    projection: np.ndarray

    def points(self, X: np.ndarray, classes: Classes) -> np.ndarray:
        return (_design(X, classes, self.numeric, self.dummies) - self.centre) @ self.projection


@dataclass(frozen=True, eq=False)
class Applicability:
    """The test of map cells. Its methods take finite (n, len(columns)) rows of those columns."""

    columns: tuple[int, ...]
    threshold: float
    classes: Classes
    space: Space
    samples: Blocks

    def contains(self, X: np.ndarray) -> np.ndarray:
        """(n,) whether each row is inside. Quickest when like rows are adjacent, as in a raster."""
        radius = self.threshold + ROUNDING
        return self._measure(X, lambda points: self.samples.within(points, radius), False)

    def dissimilarity(self, X: np.ndarray) -> np.ndarray:
        """The (n,) index itself, which is slower. It is infinite for a class with no sample."""
        return self._measure(X, self.samples.nearest, np.inf)

    def _measure(
        self, X: np.ndarray, search: Callable[[np.ndarray], np.ndarray], unsampled: float
    ) -> np.ndarray:
        result = np.full(len(X), unsampled)
        for start in range(0, len(X), BATCH):
            rows = X[start : start + BATCH]
            sampled = np.isfinite(self.classes.codes[self.classes.slots(rows)]).all(axis=0)
            found = search(self.space.points(rows, self.classes))
            result[start : start + BATCH] = np.where(sampled, found, unsampled)
        return result

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, fit for an npz file without pickle."""
        own = {"needed": np.array(self.columns, int), "threshold": np.array(self.threshold)}
        return own | vars(self.classes) | vars(self.space) | vars(self.samples)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            tuple(arrays["needed"].tolist()),
            float(arrays["threshold"]),
            Classes(*(arrays[field.name] for field in fields(Classes))),
            Space(*(arrays[field.name] for field in fields(Space))),
            Blocks(*(arrays[field.name] for field in fields(Blocks))),
        )


def fit_applicability(
    training: Training, folds: np.ndarray, importance: np.ndarray | None = None
) -> Applicability:
    """The area of a model that was validated on (n,) ``folds``, with (d,) column ``importance``.

    Threshold = min(Q3 + 1.5·IQR, maximum) of each sample's index from the other folds. Coordinates,
    and columns of no or negative importance, do not count; if that leaves none, all covariates count
    alike. A class with no sample is outside whatever its covariate's importance.
    """
    labels = np.unique(folds, return_inverse=True)[1]
    if not labels.any():
        raise InputError("The area of applicability needs 2 or more folds. Add sites or folds.")
    weights = _weights(training, importance)
    columns = np.union1d(np.flatnonzero(weights), training.indices("categorical"))
    training = training.select(columns)
    classes = Classes.of(training)
    space = _fit_space(training, classes, weights[columns])
    points = space.points(training.X, classes)
    samples = Blocks.of(points, labels)
    index = samples.nearest(points, skip=labels)
    q1, q3 = np.quantile(index, [0.25, 0.75])
    threshold = float(min(q3 + 1.5 * (q3 - q1), index.max()))
    return Applicability(tuple(columns.tolist()), threshold, classes, space, samples)


def _weights(training: Training, importance: np.ndarray | None) -> np.ndarray:
    counts = np.ptp(training.X, axis=0) > 0
    counts[training.indices("spatial")] = False
    weights = counts * np.fmax(1.0 if importance is None else importance, 0)
    return weights / weights.max() if weights.any() else counts.astype(float)


def _design(
    X: np.ndarray, classes: Classes, numeric: np.ndarray, dummies: np.ndarray
) -> np.ndarray:
    present = np.zeros((len(X), len(classes.codes)), bool)
    present[np.arange(len(X)), classes.slots(X)] = True
    return np.concatenate([X[:, numeric], present[:, dummies]], axis=1, dtype=float)


def _fit_space(training: Training, classes: Classes, weights: np.ndarray) -> Space:
    slot_weights = weights[classes.columns].repeat(np.diff(classes.starts))
    numeric = training.indices("numeric")
    dummies = np.flatnonzero(slot_weights * np.isfinite(classes.codes))
    design = _design(training.X, classes, numeric, dummies)
    centre = design.mean(axis=0)
    scale = np.append(weights[numeric], slot_weights[dummies]) / design.std(axis=0)
    design = (design - centre) * scale
    axes = np.linalg.eigh(design.T @ design)[1][:, ::-1]
    # The mean distance only sets the index's unit, so an estimate cannot move the area's edge.
    paired = np.random.default_rng(0).permutation(len(design))[:MOST_PAIRED]
    unit = pdist(design[paired]).mean() or 1.0
    return Space(numeric, dummies, centre, scale[:, None] * axes / unit)
