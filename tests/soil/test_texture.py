import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudmap.soil.texture import close, from_ilr, replace_zeros, to_ilr

pytestmark = pytest.mark.filterwarnings("error")


@given(parts=st.integers(2, 7), seed=st.integers(0, 99))
def test_log_ratios_are_an_isometry_with_an_inverse(parts, seed):
    texture = 100 * np.random.default_rng(seed).dirichlet(np.ones(parts), 20).T
    centred = np.log(texture) - np.log(texture).mean(axis=0)
    coordinates = to_ilr(texture)
    assert coordinates.T @ coordinates == pytest.approx(centred.T @ centred)
    assert from_ilr(coordinates) == pytest.approx(texture)


def test_extreme_log_ratios_do_not_overflow():
    assert from_ilr(np.array([2000.0, 0])) == pytest.approx([100, 0, 0])


def test_closure_keeps_ratios_within_its_tolerance():
    closed = close(
        np.array([[55, 33, 22], [55, 33, 23], [0, 0, 0], [-1, 51, 50], [np.nan, 50, 50]]).T
    )
    assert closed[:, 0] == pytest.approx([50, 30, 20])
    assert np.isnan(closed[:, 1:]).all()
    assert np.isnan(close(np.array([50, 30, 22]), tolerance=1)).all()


def test_zeros_become_small_and_the_rest_keep_their_ratios():
    texture = np.array([[75, 25, 0], [100, 0, 0], [60, 39.6, 0.4], [np.nan] * 3]).T
    expected = [[74.85, 24.95, 0.2], [99.3, 0.5, 0.2], [60, 39.6, 0.4], [np.nan] * 3]
    np.testing.assert_allclose(replace_zeros(texture).T, expected)
