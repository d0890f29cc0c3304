import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudmap.errors import InputError
from cloudmap.models.transforms import TRANSFORMS, candidate_transforms, fit_transform

FREE = (-np.inf, np.inf)


@given(st.sampled_from(TRANSFORMS), st.lists(st.integers(0, 1000), min_size=2, unique=True))
def test_round_trip_with_values_on_the_bounds(name, tenths):
    y = np.sort(tenths) / 10
    transform = fit_transform(name, y, (0, 100))
    z = transform.forward(y)
    assert (np.diff(z) > 0).all()
    np.testing.assert_allclose([z.mean(), z.std()], [0, 1], atol=1e-9)
    np.testing.assert_allclose(transform.inverse(z), y, atol=1e-9)
    low, high = transform.inverse(np.array([-1e6, 1e6]))
    assert 0 <= low <= y.min()
    assert y.max() <= high <= 100


def test_log_runs_straight_beyond_twice_the_largest_sample():
    transform, y = fit_transform("log", np.array([1.0, 10]), FREE), np.array([19.0, 20, 30, 40, 50])
    np.testing.assert_allclose(np.diff(transform.forward(y[1:]), 2), 0, atol=1e-12)
    np.testing.assert_allclose(transform.inverse(transform.forward(y)), y)


def test_errors_become_relative_under_a_log_and_stay_finite_at_zero():
    y = np.array([0.0, 1e-3, 10, 100, 1000])
    transform = fit_transform("log", y, FREE)
    carried = transform.carry_error(y, np.maximum(0.02 * y, 0.1)) * transform.spread
    np.testing.assert_allclose(carried[2:], 0.02, 0.02)
    assert np.isfinite(carried).all()


def test_candidates_follow_the_signs_and_the_bounds():
    def names(y, bounds):
        return [each.name for each in candidate_transforms(np.array(y), bounds)]

    assert names([-1.0, 2], FREE) == ["none"]
    assert names([0.0, 2], FREE) == ["none", "sqrt", "log"]
    assert names([-1.0, 2], (-5, 5)) == ["none", "sqrt", "log", "logit"]


@pytest.mark.parametrize(("name", "message"), [("log", "value -1"), ("lg", "Did you mean 'log'")])
def test_refusals(name, message):
    with pytest.raises(InputError, match=message):
        fit_transform(name, np.array([-1.0, 2]), FREE)


@pytest.mark.parametrize("name", ["log", "logit"])
def test_values_within_rounding_of_a_bound_lie_on_it(name):
    exact, rounded = np.array([0, 0, 3, 6, 7, 7]), np.array([0, 1e-16, 3, 6, 7 - 1e-15, 7])
    first, second = (fit_transform(name, y, (0, 7)).forward(y) for y in (exact, rounded))
    assert second == pytest.approx(first)
