"""Mean and sd at 1,024 inducing points and 40 covariates on one core, against GPyTorch and SGEMM.

The process is the default one, with its spatial term, transform and calibration. GPyTorch (with
torch) gets an easier task: one Matérn term, exact on just 1,024 points, in float32, at the best of
several batch sizes and variance settings. The limit is m² + 2md operations a cell at the rate of a
large float32 matrix product. Times are the best of several, taken in turn.

    python -m benchmarks.process_speed
"""

import itertools
from functools import partial
from timeit import timeit

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table
from benchmarks.peers.gpytorch import Exact, fastest, mean_and_sd
from cloudmap import GaussianProcess

INDUCING, COVARIATES, SAMPLES = 1024, 40, 2000
CELLS, PEER_CELLS = 16_384, 4096
NOISES = 1.0, 0.3, 0.01


def peer_tasks(X, y, cells):
    """GPyTorch's predictions, by whether it caches its variance's factor and by batch size."""
    X, cells = ((a - X.mean(axis=0)) / X.std(axis=0) for a in (X[:INDUCING], cells))
    X, y, cells = (torch.tensor(a, dtype=torch.float32) for a in (X, y[:INDUCING], cells))
    return {
        (cached, batch): fastest(cached)(partial(mean_and_sd, Exact(X, y).eval(), cells, batch))
        for cached, batch in itertools.product((True, False), (256, 512, 1024, 4096))
    }


def survey(cells):
    """The samples' covariates, the noiseless field there, and the covariates of so many cells."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(SAMPLES + cells, COVARIATES))
    X[:, :2] = rng.uniform(3e6, 4e6, (len(X), 2))
    field = np.sin(X[:, 0] / 5e4) + np.sin(X[:, 2]) + X[:, 3] * X[:, 4] / 2
    return X[:SAMPLES], field[:SAMPLES], X[SAMPLES:]


def main():
    threadpool_limits(1)
    rng, (X, field, cells) = np.random.default_rng(1), survey(CELLS)
    square = rng.normal(size=(2048, 2048)).astype(np.float32)
    models = {
        noise: GaussianProcess(INDUCING, spatial=[0, 1]).fit(
            X, field + noise * rng.normal(size=SAMPLES)
        )
        for noise in NOISES
    }
    peers = peer_tasks(X, field, cells[:PEER_CELLS])
    tasks = {noise: partial(model.predict, cells, True) for noise, model in models.items()}
    tasks |= peers | {"product": lambda: square @ square}
    rounds = [[timeit(task, number=1) for task in tasks.values()] for _ in range(12)]
    seconds = dict(zip(tasks, np.min(rounds, axis=0), strict=True))
    peer, (cached, batch) = max((PEER_CELLS / seconds[key], key) for key in peers)
    flops = 2 * len(square) ** 3 / seconds["product"]
    limit = flops / (INDUCING**2 + 2 * INDUCING * COVARIATES)
    rows = []
    for noise, model in models.items():
        rate, precision = CELLS / seconds[noise], model.predictor_.expansions[0].precision
        rows.append([noise, precision, f"{rate:,.0f}", f"{rate / peer:.1f}", f"{rate / limit:.0%}"])
    print_table(["Noise sd", "Precision", "Cells/s", "Times GPyTorch", "Of the SGEMM limit"], rows)
    print(f"GPyTorch: {peer:,.0f} cells/s in batches of {batch}, with fast_pred_var={cached}.")
    print(f"SGEMM: {flops / 1e9:.0f} GFLOP/s.")


if __name__ == "__main__":
    main()
