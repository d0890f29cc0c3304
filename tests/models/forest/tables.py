"""Small training tables with known structure."""

import numpy as np
from sklearn.datasets import make_friedman1

from cloudmap.models.training import Column, Training


def table(X, y, categorical=(), spatial=()):
    roles = dict.fromkeys(categorical, "categorical") | dict.fromkeys(spatial, "spatial")
    columns = tuple(Column(f"x{i}", roles.get(i, "numeric")) for i in range(X.shape[1]))
    return Training(np.asarray(X, float), y, columns)


def friedman(n, seed=0):
    """Seven uniform covariates, of which the last two do nothing."""
    return table(*make_friedman1(n, 7, noise=1, random_state=seed))
