"""PLS calibration against scikit-learn's PLSRegression with cross-validated components.

Both see the same ten folds and up to 30 components. The peer is run with and without its scaling of
the bands, and the better of the two on the test samples is shown. NIRsoil has a published split.
Geeves has none, so every fourth sample is a test sample in turn.

    python -m benchmarks.spectra
"""

from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression

from benchmarks.measure import DATA
from cloudmap.soil.calibration import MOST_COMPONENTS, calibrate
from cloudmap.validation.folds import random_folds

SETS = {"nirsoil": ["Nt", "Ciso", "CEC"], "geeves": ["clay", "silt", "sand", "TotalCarbon"]}


def scikit_learn(X, y, folds, X_test, scale):
    """One fit a fold serves every count of components, which is far faster than a grid search."""
    errors = np.zeros(MOST_COMPONENTS)
    for fold in range(folds.max() + 1):
        held = folds == fold
        model = PLSRegression(MOST_COMPONENTS, scale=scale).fit(X[~held], y[~held])
        spread = y[~held].std(ddof=1) if scale else 1
        steps = model.transform(X[held]) * model.y_loadings_ * spread
        errors += np.sum((y[~held].mean() + steps.cumsum(axis=1) - y[held, None]) ** 2, axis=0)
    return PLSRegression(errors.argmin() + 1, scale=scale).fit(X, y).predict(X_test)


def compare(X, y, test):
    """Each method's errors at the test samples and its seconds, then the default's stated errors."""
    folds, hidden = random_folds(np.arange(np.sum(~test)), 10), np.where(test, np.nan, y)
    results = []
    for scale in (False, True):
        start = perf_counter()
        results.append(
            (
                scikit_learn(X[~test], y[~test], folds, X[test], scale) - y[test],
                perf_counter() - start,
            )
        )
    for plain in (True, False):
        start = perf_counter()
        fitted = calibrate([X], hidden, folds, plain)
        results.append((fitted.predicted[test] - y[test], perf_counter() - start))
    return (
        np.array([errors for errors, _ in results]),
        [seconds for _, seconds in results],
        fitted.error[test],
    )


def main():
    print(
        "| Set | Property | RMSE: scikit-learn | `--plain` | default | Within 1.645 sd | "
        "Seconds: scikit-learn | `--plain` | default |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    for name, properties in SETS.items():
        whole = pd.read_csv(DATA / f"data/spectra-{name}/samples.csv.gz")
        for column in properties:
            table = whole.dropna(subset=column)
            X, y = table.filter(regex=r"^\d+$").to_numpy(), table[column].to_numpy(float)
            tests = (
                [table["train"].to_numpy() == 0]
                if "train" in table
                else [np.arange(len(y)) % 4 == i for i in range(4)]
            )
            errors, seconds, stated = zip(*(compare(X, y, test) for test in tests), strict=True)
            errors, seconds = np.hstack(errors), np.mean(seconds, axis=0)
            rmse = np.sqrt(np.mean(errors**2, axis=1))
            covered = np.mean(np.abs(errors[3]) < 1.645 * np.hstack(stated))
            print(
                f"| {name} | {column} | {rmse[:2].min():.3f} | {rmse[2]:.3f} | {rmse[3]:.3f} | {covered:.0%} "
                f"| {seconds[:2].min():.2f} | {seconds[2]:.2f} | {seconds[3]:.2f} |"
            )


if __name__ == "__main__":
    main()
