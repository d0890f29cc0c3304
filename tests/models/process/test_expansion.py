import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from cloudmap.models.process.expansion import FEW, TYPES, Expansion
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


@pytest.mark.parametrize("nu", [0.5, 1.0, 1.5, 2.5])
@pytest.mark.parametrize("size", [150, None])
def test_float32_holds_on_a_continent_with_near_duplicates(nu, size):
    rng, sites = np.random.default_rng(0), landscape(200, covariates=12, extent=4e6)
    steps = 10.0 ** rng.uniform(-9, -1, (3, 200, 1)) * rng.normal(size=(3, 200, 14))
    twins, *cells = sites.X + steps * ([1] * 12 + [300] * 2)
    table = table_of(np.vstack([sites.X, twins]), np.r_[sites.y, sites.y + rng.normal(0, 0.2, 200)])
    predictor = fit_process(table, fixed(12, nu, reach=30.0, noise=0.02, n_inducing=size))
    assert predictor.expansions[0].precision in ("short", "single")

    X = np.vstack([table.X, *cells, landscape(500, 1, covariates=12, extent=4e6).X])
    found, (mean, sd) = predictor.predict(X), float64(predictor, X)
    assert np.abs((found.centre - mean) / sd).max() < 1e-3
    assert np.abs(found.width / sd - 1).max() < 1e-3


@pytest.mark.parametrize(("noise", "precision"), [(1, "short"), (0.2, "mixed"), (1e-3, "double")])
def test_precision_rises_as_noise_falls(noise, precision):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3300, 5))
    y = np.sin(X[:300, 0]) + X[:300, 1] + noise * rng.normal(size=300)
    predictor = fit_process(table_of(X[:300], y), ProcessSettings(calibrate=False))
    X[2000:] *= np.geomspace(1, 100, 1300)[:, None]
    found, (mean, sd) = predictor.predict(X), float64(predictor, X)
    assert predictor.expansions[0].precision == precision
    assert np.abs((found.centre - mean) / sd).max() < 1e-3
    assert np.abs(found.width / sd - 1).max() < 1e-3


@pytest.mark.parametrize("seed", range(24))
def test_any_kernel_and_size_equals_plain_numpy(seed):
    rng = np.random.default_rng(seed)
    size, width, precision = rng.integers(1, 90), rng.integers(1, 12), list(TYPES)[seed % 4]
    terms = (
        Term(
            rng.uniform(0.1, 2),
            rng.choice([0.5, 1.5, 2.5, 0.8, 6]),
            rng.random(width) * (rng.random(width) < 0.6),
        )
        for _ in range(rng.integers(1, 4))
    )
    kernel, points = Kernel(tuple(terms)), rng.normal(size=(size, width))
    cells = rng.normal(size=(rng.integers(FEW + 1, 400), width))
    # Sparse features, cells on the points, and one far from them all.
    for each in (points, cells):
        each[:, ::2] = np.where(each[:, ::2] > 1, each[:, ::2], 0.3)
    cells[-size:], cells[70] = points, 1e6
    weights = rng.normal(size=(rng.integers(1, 3), size))
    root = np.linalg.inv(np.linalg.cholesky(kernel.covariance(points, points) + np.eye(size)))
    sums, explained = Expansion(kernel, points, weights, np.tril(root), precision).evaluate(cells)

    covariances = kernel.covariance(points, cells)
    tolerance = {"short": 3e-3, "single": 1e-4, "mixed": 1e-4, "double": 1e-9}[precision]
    assert sums == pytest.approx(weights @ covariances, abs=min(tolerance, 1e-4))
    assert explained == pytest.approx(((root @ covariances) ** 2).sum(axis=0), abs=tolerance)


@pytest.mark.parametrize("noise", [1, 1e-3])
def test_integer_sums_do_not_overflow_where_all_covariances_are_at_an_extreme(noise):
    points = np.random.default_rng(0).normal(size=(1500, 3)) * 0.05
    kernel, cells = (
        Kernel((Term(1.0, 0.5, np.ones(3)),)),
        np.vstack([points[:99], points[:99] + 99]),
    )
    root = np.tril(
        np.linalg.inv(np.linalg.cholesky(kernel.covariance(points, points) + noise * np.eye(1500)))
    )
    explained = Expansion(kernel, points, np.zeros((1, 1500)), root, "short").evaluate(cells)[1]
    assert explained == pytest.approx(
        ((root @ kernel.covariance(points, cells)) ** 2).sum(axis=0), abs=0.02
    )


def test_a_processor_with_narrow_registers_gives_the_same_values(tmp_path):
    chosen = f"{__file__}::test_any_kernel_and_size_equals_plain_numpy[4]"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", chosen], env=os.environ | plain)
    assert done.returncode == 0


def test_a_row_does_not_depend_on_its_batch_type_or_order():
    predictor = fit_process(landscape(200), ProcessSettings())
    X = landscape(5000, seed=1).X.astype(np.float32)
    whole = predictor.predict(X.astype(float))
    for rows in (slice(0, 1), slice(4090, 4100), slice(None, None, -3), slice(0, 0)):
        part = predictor.predict(np.asfortranarray(X[rows]))
        np.testing.assert_allclose(part.mean(), whole.mean()[rows], atol=1e-4)
        np.testing.assert_allclose(part.sd(), whole.sd()[rows], atol=1e-4)


def test_a_root_of_the_wrong_size_is_refused():
    (only,) = fit_process(landscape(60), fixed()).expansions
    with pytest.raises(ValueError, match="matching shapes"):
        replace(only, root=np.eye(10)).evaluate(only.points)
