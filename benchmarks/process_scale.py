"""The default process on synthetic data of the size of Ballabio et al. (2019), on one core.

There are 21,682 samples of 100 numeric and 99 dummy covariates. It also solves the exact
process with the same hyperparameters (4 GB more), and times the prediction of scikit-learn's
GaussianProcessRegressor, which is handed that solution in place of its own fit.

    python -m benchmarks.process_scale
"""

import resource
import warnings

import numpy as np
from scipy.linalg import cho_solve
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from benchmarks.clock import timed
from cloudmap.models.process.fit import ProcessSettings, train_process
from cloudmap.models.process.likelihood import cholesky
from cloudmap.models.process.tuning import tune
from cloudmap.models.training import Column, Training

SAMPLES, CELLS = 21_682, 8192


def continent(n):
    """Covariates and a property that vary over 2,000 km at many scales, and a little noise."""
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 2e6, (n, 2))

    def field(shortest):
        waves = rng.normal(size=(2, 24)) / np.geomspace(shortest, 3e5, 24)
        return np.sin(xy @ waves + rng.uniform(0, 7, 24)).sum(axis=1) / 12**0.5

    causes = np.column_stack([field(2e3) for _ in range(25)])
    numeric = causes @ rng.normal(size=(25, 100)) / 5 + 0.3 * rng.normal(size=(n, 100))
    classes = [np.digitize(field(5e3), np.linspace(-2, 2, 32)) for _ in range(3)]
    effects = sum(0.3 * rng.normal(size=33)[codes] for codes in classes)
    y = np.tanh(causes[:, 0]) + causes[:, 1] * causes[:, 2] / 2 + np.sin(2 * numeric[:, 0]) / 2
    y += effects + 0.5 * field(5e3) + 0.5 * rng.normal(size=n)
    X = np.column_stack([numeric, *(np.eye(33)[codes] for codes in classes), xy + 3e6])
    columns = (
        *(Column(f"c{j}") for j in range(199)),
        Column("x", "spatial"),
        Column("y", "spatial"),
    )
    return Training(X, y, columns)


def exact(table, new, fitted):
    """The exact process's explained variance, and scikit-learn's seconds a cell."""
    name = fitted.predictor.transform.name
    tuned = tune(table, ProcessSettings(transform=name, hyperparameters=fitted.hyperparameters))
    seen, cells = tuned.observe(table), tuned.features.encode(new.X)
    covariance = tuned.kernel.covariance(seen.points, seen.points)
    covariance[np.diag_indices(SAMPLES)] += tuned.noise
    peer = GaussianProcessRegressor()
    peer.L_ = cholesky(covariance)
    peer.alpha_ = cho_solve((peer.L_, True), seen.values, check_finite=False)
    peer.X_train_, peer.kernel_ = seen.points, kernels.Matern(10.0, nu=0.5)
    peer._y_train_mean, peer._y_train_std = 0.0, 1.0
    mean = [
        tuned.kernel.covariance(part, seen.points) @ peer.alpha_ for part in np.split(cells, 16)
    ]
    warnings.simplefilter("ignore")  # Its one term is not the solution's kernel: only time counts.
    seconds = timed(lambda: peer.predict(cells[:512], return_std=True))[1] / 512
    return r2_score(new.y, tuned.transform.inverse(np.concatenate(mean))), seconds


def prediction(predictor, X):
    """The distributions at X, and the least seconds a cell for their means and sds."""
    found, seconds = min(
        (timed(lambda: predictor.predict(X)) for _ in range(3)), key=lambda r: r[1]
    )
    return found, (seconds + timed(found.sd)[1]) / len(X)


def main():
    threadpool_limits(1)
    whole = continent(SAMPLES + CELLS)
    table, new = whole.take(np.arange(SAMPLES)), whole.take(np.arange(SAMPLES, SAMPLES + CELLS))
    fitted, seconds = timed(lambda: train_process(table, ProcessSettings()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    found, own = prediction(fitted.predictor, new.X)
    # The same covariates on 250 m cells side by side, as in a tile of a map.
    tile = np.c_[new.X[:, :-2], 4e6 + 250 * np.transpose(np.divmod(np.arange(CELLS), 128))]
    mapped = prediction(fitted.predictor, tile)[1]
    low, high = found.quantile([0.05, 0.95])
    print("| Figure | Value |\n|---|---:|")
    print(f"| Fit, hyperparameters included | {seconds:.0f} s |\n| Peak memory | {peak:.1f} GiB |")
    print(f"| Mean and sd of a scattered cell | {own * 1e6:.0f} µs |")
    print(f"| Mean and sd of a cell in a tile | {mapped * 1e6:.0f} µs |")
    print(f"| Explained variance | {r2_score(new.y, found.mean()):.4f} |")
    print(f"| 90% interval covers | {np.mean((low <= new.y) & (new.y <= high)):.1%} |", flush=True)
    explained, peer = exact(table, new, fitted)
    print(f"| Explained variance, exact | {explained:.4f} |")
    print(f"| scikit-learn's cell | {peer * 1e6:.0f} µs, {peer / own:.0f} times as long |")


if __name__ == "__main__":
    main()
