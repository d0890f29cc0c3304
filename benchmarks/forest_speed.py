"""The forest's speed on one core, against ranger (R, Debian's r-cran-ranger) and scikit-learn.

All grow the same number of trees, with a third of the covariates at each split and a node size of 5.
Random splits, cloudmap's default, try half of the covariates.
The peers get the easier task where there is one: ranger's fit is timed without its quantile tables,
and scikit-learn, which has no quantiles, predicts means. Times are the best of three.

    python -m benchmarks.forest_speed
"""

import io
import subprocess
from timeit import repeat

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

from cloudmap.models.forest.fit import fit_forest
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.training import Column, Training

SIZES = [(117, 100, 500), (3000, 40, 200)]
CELLS = 10_000
RANGER = """
a <- as.integer(commandArgs(TRUE)); d <- read.table("stdin")
train <- d[1:a[1], ]; cells <- d[-(1:a[1]), ]
best <- function(f) min(replicate(3, system.time(f())[["elapsed"]]))
grow <- function(q) ranger::ranger(x = train[-1], y = train[[1]], num.trees = a[2], mtry = a[3],
                                   min.node.size = 5, quantreg = q, oob.error = FALSE, num.threads = 1)
f <- grow(TRUE)
cat(best(function() grow(FALSE)),
    best(function() predict(f, cells, type = "quantiles", quantiles = c(.05, .5, .95), num.threads = 1)),
    predict(f, cells, num.threads = 1)$predictions)
"""


def best(task):
    return min(repeat(task, number=1, repeat=3))


def ranger(X, y, n, trees):
    text = io.StringIO()
    np.savetxt(text, np.c_[y, X], "%.7g")
    command = ["Rscript", "-e", RANGER, *map(str, (n, trees, X.shape[1] // 3))]
    output = np.array(
        subprocess.check_output(command, input=text.getvalue(), text=True).split(), float
    )
    return output[0], output[1], output[2:]


def scikit_learn(X, y, n, trees):
    model = RandomForestRegressor(trees, max_features=X.shape[1] // 3, min_samples_split=6)
    return (
        best(lambda: model.fit(X[:n], y[:n])),
        best(lambda: model.predict(X[n:])),
        model.predict(X[n:]),
    )


def cloudmap(X, y, n, trees, splits):
    training = Training(X[:n], y[:n], tuple(Column(f"x{i}") for i in range(X.shape[1])))
    settings = ForestSettings(trees, splits=splits)
    model = fit_forest(training, settings)
    return (
        best(lambda: fit_forest(training, settings)),
        best(lambda: model.predict(X[n:]).quantile([0.05, 0.5, 0.95])),
        model.predict_mean(X[n:]),
    )


def main():
    print("| Table | Forest | Fit, s | × faster peer | Cells/s | × faster peer | Test RMSE |")
    print("|---|---|---|---|---|---|---|")
    for n, width, trees in SIZES:
        X, y = make_friedman1(n + CELLS, width, noise=1, random_state=0)
        task = X, y, n, trees
        peers = {"ranger": ranger(*task), "scikit-learn (means)": scikit_learn(*task)}
        ours = {f"cloudmap, {s} splits": cloudmap(*task, s) for s in ("best", "random")}
        peer_fit, peer_predict = np.min([times[:2] for times in peers.values()], axis=0)
        for name, (fit, predict, means) in (peers | ours).items():
            print(
                f"| {n:,} × {width}, {trees} trees | {name} | {fit:.3f} | {peer_fit / fit:.1f} "
                f"| {CELLS / predict:,.0f} | {peer_predict / predict:.1f} "
                f"| {np.sqrt(np.mean((means - y[n:]) ** 2)):.2f} |"
            )


if __name__ == "__main__":
    main()
