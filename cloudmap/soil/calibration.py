"""From spectra to a lab value: PLS models with cross-validated components, their errors, and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from cloudmap.soil.pls import fit_pls, held_out_predictions
from cloudmap.soil.spectra import TREATMENTS, Treatment, treat

MOST_COMPONENTS = 30
KRIGED_SAMPLES = 1500
"""With more lab samples, the residuals of an even share of them are kriged."""
NUGGET = 0.3
"""Of the residuals, as a share of their partial sill."""
FAR = 3.0
"""Leverage as a multiple of the lab samples' mean: the global H of Shenk & Westerhaus (1991)."""
UNLIKE = 3.0
"""What the components leave of a spectrum, as a multiple of the lab samples' 95th percentile."""
MISFIT = 3.5
"""A lab value's distance from its held-out prediction, in standard errors."""


@dataclass(frozen=True)
class PlsModel:
    """Of the property, or with ``root`` of its square root. ``rmse`` is by cross-validation."""

    treatment: Treatment
    root: bool
    components: int
    rmse: float


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each array has a value for each spectrum. Where there is a lab value, all are from models
    whose components and weights were chosen, and which were fitted, without its fold.

    ``far`` and ``unlike`` mark spectra outside the lab samples' spread, within the best model's
    components and beside them. ``misfit`` marks lab values that their spectrum contradicts.
    """

    models: tuple[PlsModel, ...]
    predicted: np.ndarray
    error: np.ndarray
    far: np.ndarray
    unlike: np.ndarray
    misfit: np.ndarray


@dataclass(frozen=True, eq=False)
class _Member:
    """One model's view of each sample, with the cross-validated ``mse`` of the fit that predicts it."""

    model: PlsModel
    predicted: np.ndarray
    leverage: np.ndarray
    remainder: np.ndarray
    mse: np.ndarray


def calibrate(
    spectra: Sequence[np.ndarray], y: np.ndarray, folds: np.ndarray, plain: bool = False
) -> Calibration:
    """Learn from the samples whose y, (sample,), is not NaN, and predict all.

    By default there is a model for each treatment, of y and of its square root. Each has its
    residuals kriged among its scores, which catches what is not linear. They are averaged with
    weights 1/(mse·(1 + leverage))², so that a model counts less where it extrapolates.

    Args:
        spectra: each instrument's (sample, band) values.
        folds: the fold of each known sample, counted from 0; there are three or more.
        plain: only PLS of the raw spectra, as in Rentschler et al. (2022).
    """
    known = ~np.isnan(y)
    every_fold = np.full(len(y), folds.max() + 1)
    every_fold[known] = folds
    roots = (False,) if plain or y[known].min() < 0 else (False, True)
    members = [
        _member(_Problem(X, y, every_fold, root), treatment, kriged=not plain)
        for treatment in TREATMENTS[: 1 if plain else None]
        for X in [treat(spectra, treatment)]
        for root in roots
    ]
    members.sort(key=lambda own: own.model.rmse)
    variances = np.array([own.mse * (1 + own.leverage) for own in members]) + 1e-24 * y[known].var()
    weights = (variances.min(axis=0) / variances) ** 2
    predicted, leverage = (
        np.average([getattr(own, name) for own in members], axis=0, weights=weights)
        for name in ("predicted", "leverage")
    )
    error, best = _errors(y, predicted, leverage), members[0]
    return Calibration(
        tuple(own.model for own in members),
        predicted,
        error,
        best.leverage > FAR * best.leverage[known].mean(),
        best.remainder > UNLIKE * np.quantile(best.remainder[known], 0.95),
        np.abs(y - predicted) > MISFIT * error,
    )


@dataclass(frozen=True, eq=False)
class _Problem:
    """The samples without a value of y make one more fold, after those of the lab's."""

    X: np.ndarray
    y: np.ndarray
    folds: np.ndarray
    root: bool

    @property
    def response(self) -> np.ndarray:
        return np.sqrt(self.y) if self.root else self.y

    def back(self, response: np.ndarray) -> np.ndarray:
        return np.maximum(response, 0) ** 2 if self.root else response

    def inner_errors(self) -> np.ndarray:
        """(fold, component): the cross-validated mean squared error of the lab samples outside each."""
        known = ~np.isnan(self.y)
        folds = self.folds[known]
        smallest = len(folds) - np.sort(np.bincount(folds))[-2:].sum()
        count = int(np.clip(smallest // 2, 1, MOST_COMPONENTS))
        held = held_out_predictions(self.X[known], self.response[known], folds, count)
        squares = (self.back(held) - self.y[known]) ** 2
        without = [own[:, folds != fold].mean(axis=1) for fold, own in enumerate(squares)]
        return np.array([*without, squares[folds, :, np.arange(len(folds))].mean(axis=0)])


def _member(problem: _Problem, treatment: Treatment, kriged: bool) -> _Member:
    errors, known = problem.inner_errors(), ~np.isnan(problem.y)
    predicted, leverage, remainder = np.empty((3, len(known)))
    for fold in np.unique(problem.folds):
        held = problem.folds == fold
        rows = known | held
        X, response, seen = problem.X[rows], problem.response[rows], ~held[rows]
        fitted = fit_pls(X, response[None], seen[None], errors[fold].argmin() + 1)
        linear, scores = fitted.predictions()[0, -1], fitted.scores[0].T
        local = _krige(scores[seen], (response - linear)[seen], scores[~seen]) if kriged else 0
        predicted[held] = problem.back(linear[~seen] + local)
        leverage[held] = np.sum(scores[~seen] ** 2, axis=1)
        X -= X[seen].mean(axis=0)
        remainder[held] = np.linalg.norm(
            X[~seen] - scores[~seen] @ (scores[seen].T @ X[seen]), axis=1
        )
    model = PlsModel(
        treatment, problem.root, int(errors[-1].argmin()) + 1, float(errors[-1].min() ** 0.5)
    )
    return _Member(model, predicted, leverage, remainder, errors.min(axis=1)[problem.folds])


def _krige(scores: np.ndarray, residuals: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Simple kriging, with an exponential covariance whose range is the scores' own spread."""
    rate, thinned = (
        np.sqrt(len(scores) / scores.shape[1]),
        slice(None, None, -(-len(scores) // KRIGED_SAMPLES)),
    )
    scores, residuals = scores[thinned], residuals[thinned]
    covariance = np.exp(-rate * cdist(scores, scores)) + NUGGET * np.eye(len(scores))
    weights = np.linalg.solve(covariance, residuals)
    batches = np.array_split(targets, len(targets) // 2000 + 1)
    return np.concatenate([np.exp(-rate * cdist(own, scores)) @ weights for own in batches])


def _errors(y: np.ndarray, predicted: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """sd = (a + b·level)·√(1 + leverage), scaled so that the held-out errors have a mean square of 1.

    Errors of contents grow with the content. The floor keeps a from vanishing by chance.
    """
    known = ~np.isnan(y)
    level = np.maximum(predicted - predicted[known].min(), 0)
    design, reach = np.column_stack([np.ones(len(y)), level]), np.sqrt(1 + leverage)
    misses = np.abs(y - predicted)[known] / reach[known]
    size = np.maximum(
        design @ nnls(design[known], misses)[0], misses.mean() / 3 + 1e-12 * np.ptp(y[known])
    )
    return size * reach * np.sqrt(np.mean((misses / size[known]) ** 2))
