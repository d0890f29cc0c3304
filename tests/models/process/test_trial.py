import numpy as np
import pytest

from cloudmap.models.process.fit import ProcessSettings, fit_process
from cloudmap.models.process.trial import LEAST_SD
from cloudmap.models.training import Column, Training


def awkward(kind, rng):
    """Tables whose worst cells are few: on a small basis, between two classes, or by an outlier."""
    X, noise = rng.normal(size=(300, 2)), rng.normal(size=300)
    if kind == "small basis":
        return X, (X[:, 0] > 0) + 0.003 * noise, ProcessSettings(nu=0.5, n_inducing=1)
    if kind == "two values":
        X = 1.0 * (X[:, :1] > 1)
        return X, 3 * X[:, 0] + 0.4 * noise, ProcessSettings(kernel="two-matern")
    if kind == "outliers":
        X = rng.standard_t(1.5, size=(300, 3))
        return X, X[:, 0] / X[:, 0].std() + 0.1 * noise, ProcessSettings(calibrate=False)
    return X, np.maximum(X[:, 0] + 0.03 * noise, 0), ProcessSettings(transform="log")


@pytest.mark.parametrize("seed", range(4, 8))
@pytest.mark.parametrize("kind", ["small basis", "two values", "outliers", "zeros"])
def test_the_chosen_precision_holds_on_cells_that_were_not_tried(kind, seed):
    rng = np.random.default_rng(seed)
    X, y, settings = awkward(kind, rng)
    columns = tuple(Column(f"c{j}") for j in range(X.shape[1]))
    predictor = fit_process(Training(X, y, columns), settings)
    cells = np.tile(X, (20, 1))
    cells += 10 ** rng.uniform(-6, 2, (len(cells), 1)) * rng.normal(size=cells.shape)
    found, exact = predictor.predict(cells), predictor.with_precision("double").predict(cells)
    errors = np.abs([found.mean() - exact.mean(), found.sd() - exact.sd()])
    assert (errors / np.maximum(exact.sd(), LEAST_SD * y.std())).max() < 1e-3
