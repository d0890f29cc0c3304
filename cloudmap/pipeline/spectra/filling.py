"""One property's columns of the sample table: lab values where there are any, and else predictions."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.pipeline.spectra.joining import Samples
from cloudmap.pipeline.spectra.request import SpectraRequest
from cloudmap.samples.measurements import Measurand, read_measurements
from cloudmap.samples.rows import matching
from cloudmap.samples.table import fold
from cloudmap.soil.calibration import Calibration, calibrate
from cloudmap.validation.folds import random_folds

LEAST_SAMPLES = 20
SUFFIXES = ("_sd", "_source", "_predicted", "_outlier")


@dataclass(frozen=True)
class Accuracy:
    """At lab samples that the models did not see. ``coverage`` is the share within 1.645 stated sd."""

    samples: int
    rmse: float
    explained_variance: float | None
    coverage: float

    @classmethod
    def of(cls, observed: NDArray, predicted: NDArray, error: NDArray) -> "Accuracy":
        squares = (observed - predicted) ** 2
        explained = float(1 - squares.mean() / observed.var()) if np.ptp(observed) else None
        return cls(
            len(observed),
            math.sqrt(squares.mean()),
            explained,
            float(np.mean(squares <= (1.645 * error) ** 2)),
        )


@dataclass(frozen=True)
class Filled:
    """``models`` describes each PLS model, the best first. ``filled`` and ``outliers`` count samples."""

    property: str
    models: list[dict[str, object]]
    cross_validation: Accuracy
    holdout: Accuracy | None
    filled: int
    outliers: int


def fill(samples: Samples, name: str, request: SpectraRequest) -> tuple[Filled, list[NDArray]]:
    """A summary, and the property's column followed by one for each of ``SUFFIXES``."""
    table, scanned = samples.table, samples.scanned
    bounds = request.bounds.get(name, (-math.inf, math.inf))
    measured = read_measurements(request.numbers(table), name, Measurand(bounds))
    lab = measured.values[scanned]
    held = matching(table, request.holdout)[scanned] & bool(request.holdout) & ~np.isnan(lab)
    known = ~np.isnan(lab) & ~held
    calibration = calibrate(
        samples.spectra,
        np.where(known, lab, np.nan),
        _folds(samples, name, lab, known, request),
        request.plain,
    )
    # A content of zero would have no logarithm, so the floor lies under the least that was measured.
    floor = lab[known].min() / 2 if lab[known].min() >= 0 else -math.inf
    predicted = np.clip(calibration.predicted, max(bounds[0], floor), bounds[1])
    flags = _flags(calibration, lab[known], np.isnan(lab))

    def every_row(values: NDArray) -> NDArray:
        column = np.full(len(table), "", dtype=object)
        column[scanned] = (
            [float(f"{own:.5g}") for own in values] if values.dtype == float else values
        )
        return column

    def accuracy(rows: NDArray) -> Accuracy:
        return Accuracy.of(lab[rows], predicted[rows], calibration.error[rows])

    has_lab = ~np.isnan(measured.values)
    # A value under a detection limit stays as it was typed, for the job to read in the same way.
    as_given = np.where(measured.notes == "", measured.values, table.column(name))
    columns = [
        np.where(has_lab, as_given, every_row(predicted)),
        np.where(has_lab, "", every_row(calibration.error)),
        np.where(has_lab, "lab", np.where(scanned, "spectra", "")).astype(object),
        every_row(predicted),
        every_row(flags),
    ]
    models = [vars(model) for model in calibration.models]
    counts = int(np.isnan(lab).sum()), int(np.sum(flags != ""))
    return Filled(
        name, models, accuracy(known), accuracy(held) if held.any() else None, *counts
    ), columns


def _folds(
    samples: Samples, name: str, lab: NDArray, known: NDArray, request: SpectraRequest
) -> NDArray:
    table = samples.table
    if known.sum() < LEAST_SAMPLES or not np.ptp(lab[known]):
        raise InputError(
            f"{table.address} has {known.sum()} samples with both a spectrum and a value of {name}, and a "
            f"calibration needs {LEAST_SAMPLES} that are not all equal. Check that the ids match, "
            "or add lab values."
        )
    if not request.site:
        return random_folds(np.arange(known.sum()), request.folds, request.seed)
    labels = [
        fold(label) or f" {i}"
        for i, label in enumerate(table.labels(request.site)[samples.scanned][known])
    ]
    if len(set(labels)) < 3:
        raise InputError(
            f"--site {request.site} tells fewer than 3 sites apart. Name a column of site ids."
        )
    return random_folds(np.array(labels), request.folds, request.seed)


def _flags(calibration: Calibration, lab: NDArray, lacking: NDArray) -> NDArray[np.object_]:
    beyond = (calibration.predicted < lab.min()) | (calibration.predicted > lab.max())
    marks = {
        "far": calibration.far,
        "unlike": calibration.unlike,
        "misfit": calibration.misfit,
        "beyond": beyond & lacking,
    }
    return np.array(
        [" ".join(word for word, own in marks.items() if own[i]) for i in range(len(lacking))],
        dtype=object,
    )
