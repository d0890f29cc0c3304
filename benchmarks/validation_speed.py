"""Folds, variogram and area of applicability at continental size: 22,000 sites, 199 covariates.

The sites are clustered. The covariates mix 20 factors with noise, and their importances vary widely.
Cells come in no order, which is the worst case. The peer is scikit-learn's NearestNeighbors on the
same weighted covariates, and must give the same answer.

    python -m benchmarks.validation_speed
"""

import time

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cloudmap.models.training import Column, Training
from cloudmap.scales.variogram import practical_range
from cloudmap.validation.applicability import fit_applicability
from cloudmap.validation.knndm import knndm_folds

SITES, WIDTH, CELLS = 22_000, 199, 10_000


def timed(name, task, *arguments):
    start = time.perf_counter()
    result = task(*arguments)
    print(f"| {name} | {time.perf_counter() - start:.2f} |")
    return result


def main():
    rng = np.random.default_rng(0)
    xy = rng.random((SITES // 50, 2)).repeat(50, axis=0) + rng.normal(0, 0.004, (SITES, 2))
    X = rng.normal(size=(SITES + CELLS, 20)) @ rng.normal(size=(20, WIDTH))
    X, cells = np.split(X + rng.normal(size=X.shape), [SITES])
    cells *= rng.uniform(0.8, 1.5, (CELLS, 1))
    training = Training(X, X[:, 0], tuple(Column(f"x{i}") for i in range(WIDTH)))
    importance = rng.exponential(size=WIDTH) ** 2
    fit_applicability(training.take(np.arange(9)), np.arange(9))  # compiles

    print("| Task | s |\n|---|---:|")
    folds = timed("kNNDM, 10 folds", knndm_folds, xy, np.arange(SITES), rng.random((1000, 2)), 10)
    timed("Variogram and its range", practical_range, xy, np.sin(30 * xy[:, 0]))
    area = timed("Fit the area of applicability", fit_applicability, training, folds, importance)
    inside = timed(f"Test {CELLS:,} cells", area.contains, cells)
    samples, points = (area.space.points(rows, area.classes) for rows in (X, cells))
    peer = NearestNeighbors(n_neighbors=1).fit(samples)
    distances = timed("The same by scikit-learn", peer.kneighbors, points)[0][:, 0]
    differ = np.count_nonzero(inside != (distances <= area.threshold))
    print(f"\n{inside.mean():.0%} of the cells are inside, and {differ} differ from the peer.")


if __name__ == "__main__":
    main()
