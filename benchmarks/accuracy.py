"""Accuracy and calibration on six real cases with fixed folds, against ranger's quantile forest.

cloudmap's models get each job's own covariates, with one set of defaults. ranger (R, Debian's
r-cran-ranger) grows 300 trees with a third of the covariates at each split, on the job's rasters at
the points plus x and y, as a practitioner would run it. CRPS is relative to ranger's.

    python -m benchmarks.accuracy [CASES_FOLDER] [--models gp forest ensemble exact] [--cases NAME ...]

"exact" is the default process with every sample as an inducing point.
"""

import argparse
import io
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import cloudmap
from benchmarks.measure import DATA
from cloudmap.covariates.stack import NO_CLASS
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.learner import Learner
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.models.training import Column, Training
from cloudmap.pipeline.plan import make_plan
from cloudmap.validation.metrics import CRPS_LEVELS, INTERVAL, HeldOut, score

CASES = [
    "ebergoetzen-sand",
    "edgeroi-ph",
    "edgeroi-clay",
    "edgeroi-soc",
    "meuse-zinc",
    "usgs-potassium",
]
LEVELS = np.union1d(CRPS_LEVELS, [*INTERVAL, 0.5])
RANGER = """
d <- read.table("stdin"); levels <- as.numeric(commandArgs(TRUE))
fold <- d[[1]]; y <- d[[2]]; x <- d[-(1:2)]; out <- matrix(0, nrow(d), 1 + length(levels))
for (k in unique(fold)) {
  f <- ranger::ranger(x = x[fold != k, ], y = y[fold != k], num.trees = 300, seed = 1,
                      mtry = max(1, ncol(x) %/% 3), quantreg = TRUE, num.threads = 1,
                      verbose = FALSE)
  new <- x[fold == k, ]
  out[fold == k, ] <- cbind(predict(f, new, num.threads = 1)$predictions,
    predict(f, new, type = "quantiles", quantiles = levels, num.threads = 1)$predictions)
}
write.table(out, stdout(), row.names = FALSE, col.names = FALSE)
"""


def load_case(folder, name):
    """The training table, and each row's fold."""
    if name == "usgs-potassium":
        rows = pd.read_csv(folder / f"{name}.csv.gz")
        names = [*rows.filter(regex="^n_"), "x", "y"]
        columns = tuple(Column(n, "spatial" if n in ("x", "y") else "numeric") for n in names)
        X = rows[names].to_numpy(float)
    else:
        rows = pd.read_csv(folder / f"{name}.csv")
        X, columns = sample_job(folder / f"{name}.toml", rows.x.to_numpy(), rows.y.to_numpy())
    y = rows[next(n for n in rows if n.endswith(name.split("-")[1]))].to_numpy(float)
    sites = np.unique(X[:, -2:], axis=0, return_inverse=True)[1].ravel()
    kept = np.isfinite(X).all(axis=1)
    return Training(X, y, columns, sites).take(kept), rows.fold.to_numpy()[kept]


def sample_job(path, x, y):
    """A job's covariates at some points, and their columns."""
    with tempfile.TemporaryDirectory() as output:
        job = cloudmap.Job.load(path, {"output": output})
        columns = make_plan(job).stack.columns
        at = {"x": xr.DataArray(x), "y": xr.DataArray(y)}
        layers = cloudmap.covariates(job).load().sel(at, method="nearest")
    X = np.column_stack([*(layers[column.name] for column in columns[:-2]), x, y])
    X[np.isnan(X) & [column.role == "categorical" for column in columns]] = NO_CLASS
    return X, columns


@dataclass
class Quantiles:
    """ranger's output, as much of a distribution as scoring needs."""

    table: np.ndarray

    def mean(self):
        return self.table[0]

    def sd(self):
        return self.quantile(CRPS_LEVELS).std(axis=0)

    def quantile(self, levels):
        return self.table[1 + np.searchsorted(LEVELS, levels)]

    def cdf(self, value):
        return np.mean(self.quantile(CRPS_LEVELS) <= value, axis=0)


def ranger(table, folds):
    raw = [c.octave == 0 and c.attribute in ("", "elevation") for c in table.columns]
    text = io.StringIO()
    np.savetxt(text, np.c_[folds, table.y, table.X[:, raw]], "%.10g")
    command = ["Rscript", "-e", RANGER, *map(str, LEVELS)]
    output = subprocess.check_output(command, input=text.getvalue(), text=True)
    return HeldOut.of(Quantiles(np.loadtxt(io.StringIO(output)).T), table.y)


def cross_validate(model, table, folds):
    process = ProcessSettings(n_inducing=len(folds) if model == "exact" else None)
    learner = Learner("gp" if model == "exact" else model, process, ForestSettings())
    parts = []
    for fold in np.unique(folds):
        predictor = learner.fit(table.take(folds != fold), range(len(table.columns)))
        test = table.take(folds == fold)
        parts.append(HeldOut.of(predictor.predict(test.X[:, list(predictor.columns)]), test.y))
    return HeldOut.concatenate(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "cases")
    parser.add_argument("--models", nargs="+", default=["gp", "forest", "ensemble"])
    parser.add_argument("--cases", nargs="+", default=CASES)
    options = parser.parse_args()
    print(
        "| Case | Model | Explained variance | Gain | Below 5% | Above 95% | Covered | CRPS | s |"
    )
    print("|---|---|" + "---:|" * 7)
    gains = {model: [] for model in ["ranger", *options.models]}
    for name in options.cases:
        table, folds = load_case(options.folder, name)
        for model in gains:
            start = time.perf_counter()
            held = (
                ranger(table, folds) if model == "ranger" else cross_validate(model, table, folds)
            )
            seconds, scores = time.perf_counter() - start, score(held)
            if model == "ranger":
                peer = scores
            gains[model].append(scores.explained_variance - peer.explained_variance)
            below = np.mean(held.observed < held.quantile(0.05))
            above = np.mean(held.observed > held.quantile(0.95))
            print(
                f"| {name} | {model} | {scores.explained_variance:.3f} | {gains[model][-1]:+.3f} "
                f"| {below:.1%} | {above:.1%} | {scores.interval_coverage:.1%} "
                f"| {scores.crps / peer.crps:.3f} | {seconds:.1f} |",
                flush=True,
            )
    for model in options.models:
        print(f"\n{model}: mean gain {np.mean(gains[model]):+.3f}, least {min(gains[model]):+.3f}")


if __name__ == "__main__":
    main()
