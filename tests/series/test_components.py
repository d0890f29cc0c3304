import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from cloudmap.errors import InputError
from cloudmap.series.components import Basis, Scatter, require_components
from tests.series import modis


@pytest.mark.parametrize("gaps", [False, True])
def test_equals_scikit_learn_on_modis_signs_included(data, gaps):
    dates, ndvi = modis.load(data, "ndvi")
    if gaps:
        ndvi[modis.load(data, "blue")[1] > 0.1] = np.nan
        ndvi[:2, :5] = ndvi[-3:, 20:] = ndvi[40] = np.nan
    times = modis.days(dates)
    oracle = PCA(5, svd_solver="full")
    expected = oracle.fit_transform(modis.interpolated(times, ndvi))
    basis = Basis.fit(Scatter.of(times, ndvi), 5, "ndvi")
    np.testing.assert_allclose(basis.loadings, oracle.components_, atol=1e-6)
    np.testing.assert_allclose(basis.explained, oracle.explained_variance_ratio_, atol=1e-7)
    np.testing.assert_allclose(basis.scores(times, ndvi).reshape(5, -1).T, expected, atol=2e-6)


@given(st.lists(st.integers(0, 300), max_size=5))
def test_parts_pool_to_the_whole_far_from_zero(cuts):
    values = np.random.default_rng(0).normal(1e6, 1, (6, 300)).astype(np.float32)
    times = np.arange(6.0)
    pooled = Scatter.pooled(Scatter.of(times, part) for part in np.split(values, sorted(cuts), 1))
    assert pooled.count == 300
    np.testing.assert_allclose(pooled.matrix / 299, np.cov(values.astype(float)), atol=1e-9)


def test_unused_and_nearly_empty_cells_take_no_part():
    values = np.random.default_rng(0).normal(size=(5, 40)).astype(np.float32)
    values[2:, 0], values[:, 30:] = np.nan, 1e4
    times = np.arange(5.0)
    scatter = Scatter.of(times, values, np.arange(40) < 30)
    np.testing.assert_allclose(scatter.matrix / 28, np.cov(values[:, 1:30]), atol=1e-9)
    scores = Basis.fit(scatter, 2, "ndvi").scores(times, values)
    assert np.isnan(scores).any(axis=0).tolist() == [True] + [False] * 39


def test_a_component_without_variance_is_zero():
    values = np.outer([1, -1, 0, 0], np.arange(9)).astype(np.float32)
    basis = Basis.fit(Scatter.of(np.arange(4.0), values), 2, "ndvi")
    np.testing.assert_allclose(basis.loadings, [[0.5**0.5, -(0.5**0.5), 0, 0], [0] * 4], atol=1e-12)


def test_refusals():
    with pytest.raises(InputError, match="Ask for 1 to 4"):
        require_components(5, 4, "ndvi")
    with pytest.raises(InputError, match="at most 1,000"):
        require_components(5, 1001, "ndvi")
    with pytest.raises(InputError, match="fewer than two cells"):
        Basis.fit(Scatter.of(np.arange(4.0), np.full((4, 9), np.nan)), 1, "ndvi")
