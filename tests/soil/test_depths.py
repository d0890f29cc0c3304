import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cloudmap.soil.depths import Horizons, spline_means, weighted_means

LAYERS = np.array([[0, 10], [10, 20], [20, 30], [40, 60], [70, 100]])
VALUES = np.array([20, 15, 12, 8, 5])


def means(method, layers, values, depths, **options):
    weights, coverage = method(Horizons.of(*np.array(layers).T), np.array(depths), **options)
    return weights @ values, coverage


def test_the_layer_means_equal_those_of_mpspline2():
    assert_allclose(
        means(spline_means, LAYERS, VALUES, LAYERS)[0],
        [19.6947, 15.1685, 12.0554, 8.0356, 5.0459],
        atol=5e-5,
    )


def test_the_spline_minimises_its_objective():
    """Solved directly, on a grid of millimetres."""
    depth = np.arange(0.05, 100, 0.1)

    def averaging(layers):
        inside = (depth > layers[:, :1]) & (depth < layers[:, 1:])
        return inside / inside.sum(axis=1, keepdims=True)

    A, D = averaging(LAYERS), np.diff(np.eye(len(depth)), axis=0)
    curve = np.linalg.solve(A.T @ A / len(LAYERS) + 0.1 * D.T @ D / 0.1, A.T @ VALUES / len(LAYERS))
    standard = np.array([[0, 5], [5, 15], [15, 30], [30, 60], [60, 100]])
    assert_allclose(
        means(spline_means, LAYERS, VALUES, standard)[0], averaging(standard) @ curve, atol=1e-3
    )


@pytest.mark.parametrize("method", [spline_means, weighted_means])
def test_one_horizon_is_a_constant_and_nothing_is_extrapolated(method):
    found, coverage = means(method, [[5, 20]], [7], [[0, 5], [5, 15], [15, 30], [30, 60]])
    assert_allclose(found, [np.nan, 7, 7, np.nan])
    assert_allclose(coverage, [0, 1, 1 / 3, 0])


def test_only_the_spline_bridges_a_gap():
    profile = [[0, 10], [30, 40]], [10, 2], [[15, 25]]
    assert_allclose(means(spline_means, *profile), [[6], [1]])
    assert_allclose(means(weighted_means, *profile), [[np.nan], [0]])


def test_overlapping_horizons_are_averaged_where_they_overlap():
    found, _ = means(weighted_means, [[5, 20], [0, 10]], [2, 8], [[0, 5], [5, 10], [0, 20]])
    assert_allclose(found, [8, 5, (5 * 8 + 5 * 5 + 10 * 2) / 20])


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.integers(1, 40), st.floats(-50, 50)), min_size=1, max_size=8
    )
)
def test_without_smoothing_the_spline_keeps_each_horizons_mean(horizons):
    gaps, thickness, values = np.array(horizons).T
    bottom = np.cumsum(gaps + thickness)
    layers = np.column_stack([bottom - thickness, bottom])
    assert_allclose(means(spline_means, layers, values, layers, smoothing=0)[0], values, atol=1e-8)
