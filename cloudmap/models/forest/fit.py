"""Fitting a forest: weights from measurement error, tuning, then the trees."""

from dataclasses import replace
from itertools import product

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.forest.growing import Forest, grow
from cloudmap.models.forest.offer import Offer
from cloudmap.models.forest.predictor import ForestPredictor
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.training import Training

TRIAL_TREES = 150
MTRY_SHARES = (0.1, 1 / 3, 2 / 3, 1.0)
NODE_SIZES = (2, 5, 15)


def fit_forest(training: Training, settings: ForestSettings | None = None) -> ForestPredictor:
    """The quantile forest of a table."""
    return grow_forest(training, settings).predictor


def grow_forest(training: Training, settings: ForestSettings | None = None) -> Forest:
    """The same forest, with its out-of-bag predictions, importance and the settings it ended on.

    Tuning chooses by out-of-bag error, which makes a tuned forest's own slightly optimistic.
    """
    settings = settings or ForestSettings()
    if not training.X.size:
        rows, columns = training.X.shape
        raise InputError(
            f"A forest got {rows} samples of {columns} covariates. It needs some of both."
        )
    trial = replace(settings, trees=min(settings.trees, TRIAL_TREES), tune=False)
    weights = _weights(training, trial)
    if settings.tune:
        settings = replace(_tune(training, trial, weights), trees=settings.trees)
    return grow(training, settings, weights)


def _weights(training: Training, trial: ForestSettings) -> np.ndarray:
    """1/(τ² + error²), where τ² is the out-of-bag variance that measurement error leaves over."""
    weights = np.ones(len(training.y))
    if training.error is None or not np.ptp(training.error):
        return weights
    known = training.error**2
    # Noisy rows spoil an unweighted forest and so overstate τ²; the second round mends that.
    for _ in range(2):
        excess = (grow(training, trial, weights).out_of_bag_mean() - training.y) ** 2 - known
        unexplained = np.nansum(weights**2 * excess) / np.sum(weights**2)
        weights = 1 / (max(unexplained, 1e-3 * known.max()) + known)
    return weights / weights.max()


def _tune(training: Training, trial: ForestSettings, weights: np.ndarray) -> ForestSettings:
    """Every candidate gets the same bags, so that chance does less of the choosing."""
    width = Offer.of(training, trial).width
    tries = sorted({max(1, int(share * width)) for share in MTRY_SHARES})
    grid = (replace(trial, mtry=m, node_size=size) for m, size in product(tries, NODE_SIZES))
    return min(
        grid, key=lambda settings: grow(training, settings, weights).out_of_bag_error(weights)
    )
