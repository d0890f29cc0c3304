"""Seeded synthetic training tables."""

import numpy as np

from cloudmap.models.process.settings import Hyperparameters, Matern, ProcessSettings
from cloudmap.models.training import Column, Training

CORNER = np.array([4_321_000.0, 3_210_000.0])


def table_of(X, y, **fields):
    """The last two columns are coordinates."""
    numeric = [Column(f"c{j}") for j in range(X.shape[1] - 2)]
    return Training(X, y, (*numeric, Column("x", "spatial"), Column("y", "spatial")), **fields)


def landscape(n, seed=0, covariates=4, noise=0.6, extent=1e4):
    """A property that follows the first two covariates, and patches that no covariate shows."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(size=(n, 2))
    waves = np.random.default_rng(99).normal(size=(2, covariates + 12))
    X = np.sin(6 * xy @ waves[:, :covariates]) + 0.5 * rng.normal(size=(n, covariates))
    patches = np.sin(18 * xy @ waves[:, covariates:] + np.arange(12)).sum(axis=1) / 5
    y = 10 + X[:, 0] + np.sin(2 * X[:, 1]) + patches + noise * rng.normal(size=n)
    return table_of(np.c_[X, CORNER + extent * xy], y)


def fixed(covariates=4, nu=0.5, length=3.0, reach=800.0, noise=0.3, **settings):
    """Settings for the textbook process with a covariate term and a spatial one."""
    terms = (
        Matern(1.5, [length] * covariates + [np.inf] * 2, nu),
        Matern(0.3, [np.inf] * covariates + [reach] * 2, nu),
    )
    given = Hyperparameters(terms, noise)
    return ProcessSettings(hyperparameters=given, **{"calibrate": False} | settings)


def explained(predictor, table):
    return 1 - np.mean((predictor.predict(table.X).mean() - table.y) ** 2) / table.y.var()
