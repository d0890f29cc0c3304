from dataclasses import replace

import numpy as np
import pytest

from cloudmap.models.process.expansion import Expansion
from cloudmap.models.process.fit import ProcessSettings, fit_process
from cloudmap.models.process.kernel import Kernel, Term
from tests.models.process.tables import fixed, landscape, table_of


def float64(predictor, X):
    """The mean and variance on the transformed scale, by plain NumPy."""
    (only,) = predictor.expansions
    covariances = only.kernel.covariance(predictor.features.encode(X), only.points)
    explained = ((covariances @ only.root.T) ** 2).sum(axis=1)
    return covariances @ only.weights[0], np.sqrt(
        only.kernel.variance + predictor.noise - explained
    )


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
@pytest.mark.parametrize("size", [150, None])
def test_float32_holds_on_a_continent_with_near_duplicates(nu, size):
    rng, sites = np.random.default_rng(0), landscape(200, covariates=12, extent=4e6)
    steps = 10.0 ** rng.uniform(-9, -1, (3, 200, 1)) * rng.normal(size=(3, 200, 14))
    twins, *cells = sites.X + steps * ([1] * 12 + [300] * 2)
    table = table_of(np.vstack([sites.X, twins]), np.r_[sites.y, sites.y + rng.normal(0, 0.2, 200)])
    predictor = fit_process(table, fixed(12, nu, reach=30.0, noise=0.02, n_inducing=size))
    assert predictor.expansions[0].precision == "single"

    X = np.vstack([table.X, *cells, landscape(500, 1, covariates=12, extent=4e6).X])
    found, (mean, sd) = predictor.predict(X), float64(predictor, X)
    assert np.abs((found.centre - mean) / sd).max() < 1e-3
    assert np.abs(found.width / sd - 1).max() < 1e-3


@pytest.mark.parametrize(("noise", "precision"), [(1, "single"), (0.2, "mixed"), (1e-3, "double")])
def test_precision_rises_as_noise_falls(noise, precision):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3300, 5))
    y = np.sin(X[:300, 0]) + X[:300, 1] + noise * rng.normal(size=300)
    predictor = fit_process(table_of(X[:300], y), ProcessSettings(calibrate=False))
    found, (mean, sd) = predictor.predict(X), float64(predictor, X)
    assert predictor.expansions[0].precision == precision
    assert np.abs((found.centre - mean) / sd).max() < 1e-3
    assert np.abs(found.width / sd - 1).max() < 1e-3


def test_skipping_distant_strips_changes_nothing():
    rng = np.random.default_rng(0)
    points = np.c_[np.linspace(0, 400, 2000), rng.uniform(0, 3, 2000)]
    kernel, weights = Kernel((Term(2.0, 0.5, np.ones(2)),)), rng.normal(size=(1, 2000))
    found = Expansion(kernel, points, weights).evaluate(points[500:700] + 0.3)[0]
    np.testing.assert_allclose(found, weights @ kernel.covariance(points, points[500:700] + 0.3))


def test_a_row_does_not_depend_on_its_batch_type_or_order():
    predictor = fit_process(landscape(200), ProcessSettings())
    X = landscape(5000, seed=1).X.astype(np.float32)
    whole = predictor.predict(X.astype(float))
    for rows in (slice(0, 1), slice(4090, 4100), slice(None, None, -3), slice(0, 0)):
        part = predictor.predict(np.asfortranarray(X[rows]))
        np.testing.assert_allclose(part.mean(), whole.mean()[rows], atol=1e-4)
        np.testing.assert_allclose(part.sd(), whole.sd()[rows], atol=1e-4)


def test_blas_refuses_a_root_of_the_wrong_size():
    (only,) = fit_process(landscape(60), fixed()).expansions
    with pytest.raises(ValueError, match="matching shapes"):
        replace(only, root=np.eye(10)).evaluate(only.points)
