import numpy as np
import pytest
from scipy import stats

from cloudmap.models.process.distribution import Shape, WarpedNormal
from cloudmap.models.transforms import TRANSFORMS, Transform, fit_transform

CENTRE, WIDTH = np.array([-1.5, 0.0, 2.0]), np.array([0.2, 1.0, 0.6])


def test_log_scale_equals_the_lognormal():
    found = WarpedNormal(CENTRE, WIDTH, WIDTH, Shape(), Transform("log", 0.0))
    oracle = stats.lognorm(WIDTH, scale=np.exp(CENTRE))
    np.testing.assert_allclose(found.mean(), oracle.mean(), 1e-6)
    np.testing.assert_allclose(found.sd(), oracle.std(), 1e-5)
    np.testing.assert_allclose(found.quantile([0.05, 0.5]), oracle.ppf([[0.05], [0.5]]))
    np.testing.assert_allclose(found.cdf(1.3), oracle.cdf(1.3), atol=1e-9)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_bounded_and_skewed_moments_equal_those_of_the_quantiles(name):
    transform = fit_transform(name, np.array([0.0, 2, 15, 30, 60, 100]), (0, 100))
    skewed = np.array([-6, -1.4, -0.9, -0.5, -0.1, 0.4, 1.0, 1.8, 12])
    heaps = np.array([[0, 14, 24, 100], [0, 19, 21, 100.0]])
    shape = Shape(np.array([-1.0, 1.0]), np.array([skewed, -skewed[::-1]]), heaps)
    found = WarpedNormal(CENTRE, WIDTH, WIDTH, shape, transform)
    levels = (np.arange(200_000) + 0.5) / 200_000
    values = found.quantile(levels)
    assert 0 <= values.min() <= values.max() <= 100
    np.testing.assert_allclose(found.mean(), values.mean(axis=0), 0.01, 0.05)
    np.testing.assert_allclose(found.sd(), values.std(axis=0), 0.02, 0.1)
    for value in (-1, 0, 0.5, 20, 40, 100, 101):
        np.testing.assert_allclose(found.cdf(value), (values <= value).mean(axis=0), atol=1e-4)


def test_a_huge_width_under_a_log_does_not_explode():
    y = np.array([0.01, 1, 50, 900])
    found = WarpedNormal(
        np.zeros(1), np.full(1, 3.0), np.ones(1), Shape(), fit_transform("log", y, (0, np.inf))
    )
    assert found.mean() < 10 * y.max()
