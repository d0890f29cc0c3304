import numpy as np
import pytest
from scipy.stats import norm

from cloudmap.errors import InputError
from cloudmap.models.joint import error_correlation, propagate
from cloudmap.soil.texture import from_ilr
from tests.models.normal import Normal

pytestmark = pytest.mark.filterwarnings("error")


def pair(r):
    return np.array([[1, r], [r, 1]])


@pytest.mark.parametrize("r", [-1, -0.5, 0, 0.6, 0.95, 1])
def test_a_difference_of_normals(r):
    mean, sd = np.linspace(4, 9, 150), np.linspace(0.2, 0.6, 150)
    (found,) = propagate(
        lambda v: [v[0] - v[1]], [Normal(mean, sd), Normal(mean**0.9, 0.45)], pair(r)
    )
    exact = Normal(mean - mean**0.9, np.sqrt(sd**2 + 0.45**2 - 2 * r * sd * 0.45))
    assert found.mean() == pytest.approx(exact.mean(), abs=1e-4)
    assert found.sd() == pytest.approx(exact.sd(), rel=0.005)
    levels = [0.05, 0.5, 0.95]
    assert np.abs((found.quantile(levels) - exact.quantile(levels)) / exact.sd()).max() < 0.07
    assert found.cdf(0.8) == pytest.approx(exact.cdf(0.8), abs=0.02)


def test_a_ratio_of_lognormals():
    class Lognormal(Normal):
        def quantile(self, levels):
            return np.exp(super().quantile(levels))

    inputs = [Lognormal([3.0], 0.6), Lognormal([0.5], 0.5)]
    (found,) = propagate(lambda v: [v[0] / v[1]], inputs, pair(0.7))
    variance = 0.36 + 0.25 - 2 * 0.7 * 0.3
    assert found.mean() == pytest.approx(np.exp(2.5 + variance / 2), rel=0.003)
    assert found.sd() == pytest.approx(found.mean() * np.expm1(variance) ** 0.5, rel=0.03)


def test_texture_means_sum_to_100_whatever_the_tile():
    z = np.random.default_rng(0).normal(size=(2, 200))
    whole, tile = (
        propagate(from_ilr, [Normal(z[0, s], 0.5), Normal(z[1, s], 0.8)], pair(0.3))
        for s in np.s_[:, 77:]
    )
    assert sum(part.mean() for part in whole) == pytest.approx(np.full(200, 100), rel=1e-12)
    np.testing.assert_allclose(tile[2].table, whole[2].table[:, 77:], rtol=1e-12)


def test_a_place_where_the_function_may_fail_is_missing():
    root, same = propagate(lambda v: [np.sqrt(v[0]), v[0]], [Normal([1.0, 9.0], 1)], np.eye(1))
    for statistic in (root.mean(), root.sd(), root.quantile([0.05])[0], root.cdf(3.0)):
        assert np.isnan(statistic).tolist() == [True, False]
    assert same.mean() == pytest.approx([1, 9])
    assert len(propagate(from_ilr, [Normal([], 1)], np.eye(1))) == 2
    with pytest.raises(InputError, match="0 inputs"):
        propagate(from_ilr, [], np.eye(0))


def test_errors_are_matched_by_site():
    rng = np.random.default_rng(0)
    pits, sites = norm.cdf(rng.multivariate_normal([0, 0], pair(0.8), 2000)).T, np.arange(2000)
    repeated = np.tile(rng.permutation(2000)[:1500], 2)
    found = error_correlation(
        [pits[0], pits[1, repeated] ** 3, pits[0, :3]], [sites, repeated, sites[:3]]
    )
    np.testing.assert_allclose(found, [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]], atol=0.02)


def test_pairs_that_contradict_each_other_give_a_valid_matrix():
    up, (a, b, c) = np.linspace(0.1, 0.9, 10), np.arange(30).reshape(3, 10)
    pits = [np.r_[up, up], np.r_[up, up], np.r_[up, 1 - up]]
    found = error_correlation(pits, [np.r_[a, b], np.r_[a, c], np.r_[b, c]])
    assert np.diag(found) == pytest.approx([1, 1, 1])
    assert np.linalg.eigvalsh(found).min() > -1e-12
    assert np.sign(found[np.triu_indices(3, 1)]).tolist() == [1, 1, -1]
