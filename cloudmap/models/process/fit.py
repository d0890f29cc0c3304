"""Fitting the Gaussian process: tune it, condition it on the samples, calibrate its intervals."""

from dataclasses import dataclass, replace

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.process.calibration import Calibration, Errors, calibrate, optimism
from cloudmap.models.process.conditioning import Conditioned, condition
from cloudmap.models.process.distribution import Shape, WarpedNormal
from cloudmap.models.process.likelihood import Observations
from cloudmap.models.process.outliers import doubt
from cloudmap.models.process.predictor import ProcessPredictor
from cloudmap.models.process.settings import Hyperparameters, ProcessSettings
from cloudmap.models.process.shapes import fit_shape, with_heaps
from cloudmap.models.process.trial import fastest_safe
from cloudmap.models.process.tuning import Tuned, tune
from cloudmap.models.training import Training

__all__ = ["ProcessFit", "ProcessSettings", "fit_process", "train_process"]

MOST_SAMPLES, MOST_COLUMNS = 100_000, 2000


@dataclass(frozen=True, eq=False)
class ProcessFit:
    """A fitted process, with what was learnt on the way.

    Attributes:
        held_out: for each training row, its distribution given only the other groups, in closed
            form. Its errors are enlarged by as much as fitting the hyperparameters flattered them.
    """

    predictor: ProcessPredictor
    held_out: WarpedNormal
    hyperparameters: Hyperparameters


def fit_process(training: Training, settings: ProcessSettings) -> ProcessPredictor:
    """The predictor of ``train_process``."""
    return train_process(training, settings).predictor


def train_process(training: Training, settings: ProcessSettings) -> ProcessFit:
    """Fit a process to one or more samples. The same table and settings give the same process."""
    _check(training)
    tuned = tune(training, settings)
    seen = tuned.observe(training)
    extra = np.zeros(len(training.y))
    if settings.calibrate and tuned.features.ranked:
        extra = doubt(tuned.kernel, tuned.noise, seen)
    conditioned = condition(
        tuned.kernel, tuned.noise, replace(seen, known=seen.known + extra), settings
    )
    # A sample's own doubt is not known before it is measured.
    residuals, variances = conditioned.posterior.residuals, conditioned.posterior.variances - extra
    latent = np.sqrt(np.maximum(variances - tuned.noise - seen.known, 0))
    held_out = WarpedNormal(
        seen.values - residuals, np.sqrt(variances), latent, Shape(), tuned.transform
    )
    predictor = ProcessPredictor(
        tuned.features,
        tuned.transform,
        conditioned.expansions,
        tuned.noise + float(seen.known.mean()),
        Calibration(conditioned.power),
        Shape(),
        _relevance(tuned, seen),
    )
    errors = residuals * optimism(tuned.freedom, len(np.unique(seen.groups)))
    if settings.calibrate:
        standard = Errors(held_out.centre, errors / held_out.width, seen.groups)
        predictor, held_out = _calibrated(predictor, held_out, standard, conditioned, training.y)
    held_out = replace(held_out, centre=seen.values - errors)
    predictor = fastest_safe(predictor, training, conditioned.basis.rows)
    return ProcessFit(predictor, held_out, tuned.hyperparameters())


def _calibrated(
    predictor: ProcessPredictor,
    held_out: WarpedNormal,
    errors: Errors,
    conditioned: Conditioned,
    y: np.ndarray,
) -> tuple[ProcessPredictor, WarpedNormal]:
    """Correct both for the size of the errors, then their form, then heaped values."""
    calibration, on_basis, stretch = calibrate(errors, conditioned.basis)
    _, group, sizes = np.unique(errors.groups, return_inverse=True, return_counts=True)
    shape = fit_shape(errors.centre, errors.standard / stretch, 1 / sizes[group])
    held_out = replace(
        held_out, width=held_out.width * stretch, latent=held_out.latent * stretch, shape=shape
    )
    held_out = with_heaps(held_out, y, 1 / sizes[group])

    first, *rest = predictor.expansions
    by_place = np.bincount(conditioned.slots, on_basis, len(first.points))
    predictor = replace(
        predictor,
        expansions=(replace(first, weights=np.vstack([first.weights, by_place])), *rest),
        calibration=replace(calibration, power=conditioned.power),
        shape=held_out.shape,
        transform=held_out.transform,
    )
    return predictor, held_out


def _check(training: Training) -> None:
    n, d = training.X.shape
    if not (0 < n <= MOST_SAMPLES and 0 < d <= MOST_COLUMNS):
        raise InputError(
            f"The Gaussian process takes 1 to {MOST_SAMPLES:,} samples of 1 to {MOST_COLUMNS:,} "
            f'covariates, not {n:,} of {d:,}. Change the samples, or use kind = "forest".'
        )
    for name in ("X", "y", "error"):
        if (values := getattr(training, name)) is not None and not np.isfinite(values).all():
            raise InputError(f"The training table's {name} is not finite. Drop or fill those rows.")
    lower, upper = training.bounds
    if (outside := np.flatnonzero((training.y < lower) | (training.y > upper))).size:
        raise InputError(
            f"Row {outside[0]} has the value {training.y[outside[0]]:g}, outside the bounds "
            f"[{lower:g}, {upper:g}]. Correct it or widen them."
        )


def _relevance(tuned: Tuned, seen: Observations) -> np.ndarray:
    """Each term's semivariance between samples, shared out by the squared distance in each column."""
    spread, trial = seen.points.var(axis=0), seen.points[:: -(-len(seen.points) // 100)]
    shares = np.zeros(len(spread))
    for term in tuned.kernel.terms:
        distance = term.rates**2 * spread
        semivariance = term.variance - term.covariance(trial, trial).mean()
        shares += semivariance * distance / (distance.sum() or 1)
    return np.bincount(tuned.features.owners, shares) / (shares.sum() or 1)
