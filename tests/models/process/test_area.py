from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cloudmap.errors import InputError
from cloudmap.models.process.area import area_mean, even_subset
from cloudmap.models.process.fit import fit_process
from cloudmap.models.process.tuning import tune
from tests.models.process.tables import CORNER, fixed, landscape


def cells(side, extent):
    xy = np.stack(np.meshgrid(*[np.linspace(0, extent, side)] * 2), axis=-1).reshape(-1, 2)
    return np.c_[np.sin(xy @ np.arange(-3, 5).reshape(2, 4) / 3e3), CORNER + 2000 + xy]


def exact(table, settings, X):
    """The joint posterior of the transformed property, unstandardised, and the noise variance."""
    tuned = tune(table, settings)
    seen, points, k = tuned.observe(table), tuned.features.encode(X), tuned.kernel.covariance
    cross = k(seen.points, points)
    gain = np.linalg.solve(k(seen.points, seen.points) + tuned.noise * np.eye(len(table.y)), cross)
    centre, spread = tuned.transform.centre, tuned.transform.spread
    covariance = (k(points, points) - gain.T @ cross) * spread**2
    return centre + spread * seen.values @ gain, covariance, tuned.noise * spread**2


@pytest.mark.parametrize(
    ("n", "side", "extent", "tolerance"),
    [
        (200, 1, 0, 0.01),
        (200, 20, 3000, 0.01),
        (200, 45, 6000, 0.04),
        (1500, 20, 500, 0.2),
        (1500, 24, 6000, 0.2),
    ],
)
def test_equals_the_exact_joint_posterior(n, side, extent, tolerance):
    table, X = landscape(n), cells(side, extent)
    mean, covariance, _ = exact(table, fixed(), X)
    oracle = stats.norm(mean.mean(), covariance.mean() ** 0.5)
    found = area_mean(fit_process(table, fixed()), X)
    assert found.mean() == pytest.approx(oracle.mean(), abs=1e-4)
    assert found.sd() == pytest.approx(oracle.std(), rel=tolerance)
    expected = oracle.ppf([[0.05], [0.95]])
    np.testing.assert_allclose(
        found.quantile([0.05, 0.95]), expected, 0, 2 * tolerance * oracle.std()
    )


def test_equals_the_moments_of_a_lognormal_field():
    table, X, settings = landscape(200), cells(20, 3000), fixed(transform="log")
    table = replace(table, y=np.exp(table.y - 10))
    mean, covariance, noise = exact(table, settings, X)
    means = np.exp(mean + (covariance.diagonal() + noise) / 2)
    found = area_mean(fit_process(table, settings), X)
    assert found.mean() == pytest.approx(means.mean(), rel=0.01)
    assert found.sd() == pytest.approx(
        (means @ np.expm1(covariance) @ means) ** 0.5 / 400, rel=0.05
    )


def test_the_subset_does_not_fall_into_step_with_the_rows():
    chosen = even_subset(600 * 600)
    assert len(np.unique(chosen // 600)) == 600
    assert np.bincount(chosen % 600 // 60).min() >= 55


def test_an_empty_area_is_refused():
    with pytest.raises(InputError, match="no mapped cell"):
        area_mean(fit_process(landscape(20), fixed()), np.empty((0, 6)))
