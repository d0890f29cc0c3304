"""Mean and sd at 1,024 inducing points and 40 covariates on one core, against GPyTorch and SGEMM.

The process is the default one, with its spatial term, transform and calibration. GPyTorch (with
torch) gets an easier task: one Matérn term, exact on just 1,024 points, in float32, at the best of
several batch sizes and variance settings. The limit is m² + 2md operations a cell at the rate of a
large float32 matrix product. Times are the best of several, taken in turn.

    python -m benchmarks.process_speed
"""

import itertools
from functools import partial
from timeit import repeat

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.peers.gpytorch import Exact, fastest, mean_and_sd
from cloudmap import GaussianProcess

INDUCING, COVARIATES, SAMPLES, CELLS = 1024, 40, 2000, 16_384


def best(task, times=3):
    return min(repeat(task, number=1, repeat=times))


def peer_rates(X, y, cells):
    """GPyTorch's cells a second, by whether it caches its variance's factor and by batch size."""
    X, cells = ((a - X.mean(axis=0)) / X.std(axis=0) for a in (X[:INDUCING], cells[:4096]))
    X, y, cells = (torch.tensor(a, dtype=torch.float32) for a in (X, y[:INDUCING], cells))
    rates = {}
    for batch, cached in itertools.product((256, 512, 1024, 4096), (True, False)):
        with fastest(cached):
            task = partial(mean_and_sd, Exact(X, y).eval(), cells, batch)
            rates[cached, batch] = len(cells) / best(task)
    return rates


def main():
    threadpool_limits(1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(SAMPLES + CELLS, COVARIATES))
    X[:, :2] = rng.uniform(3e6, 4e6, (len(X), 2))
    field = np.sin(X[:, 0] / 5e4) + np.sin(X[:, 2]) + X[:, 3] * X[:, 4] / 2
    X, cells, field = X[:SAMPLES], X[SAMPLES:], field[:SAMPLES]
    square = rng.normal(size=(2048, 2048)).astype(np.float32)
    peers = peer_rates(X, field, cells)
    peer = max(peers.values())
    print(
        "| Noise sd | Precision | Cells/s | Times GPyTorch | Of the SGEMM limit | SGEMM GFLOP/s |"
    )
    print("|---|---|---:|---:|---:|---:|")
    for noise in (1.0, 0.3, 0.01):
        y = field + noise * rng.normal(size=SAMPLES)
        model = GaussianProcess(INDUCING, spatial=[0, 1]).fit(X, y)
        tasks = (lambda: square @ square), (lambda model=model: model.predict(cells, True))
        product, seconds = np.min([[best(task, 1) for task in tasks] for _ in range(8)], axis=0)
        flops, rate = 2 * len(square) ** 3 / product, CELLS / seconds
        limit = flops / (INDUCING**2 + 2 * INDUCING * COVARIATES)
        print(
            f"| {noise} | {model.predictor_.expansions[0].precision} | {rate:,.0f} "
            f"| {rate / peer:.1f} | {rate / limit:.0%} | {flops / 1e9:.0f} |"
        )
    for cached in (True, False):
        rate, batch = max((rate, key[1]) for key, rate in peers.items() if key[0] == cached)
        print(f"\nGPyTorch, fast_pred_var={cached}: {rate:,.0f} cells/s in batches of {batch}.")


if __name__ == "__main__":
    main()
