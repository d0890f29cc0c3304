from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudmap.errors import InputError
from cloudmap.series.days import observation_days
from cloudmap.series.harmonics import Harmonics
from tests.memory import peaks
from tests.series import modis


def coefficients(model, fit):
    return fit[[not name.startswith(("amplitude", "phase")) for name in model.names]]


@pytest.mark.parametrize(("order", "trend"), [(0, False), (1, True), (2, False), (5, True)])
def test_equals_least_squares_on_modis_with_clouds_removed(data, order, trend):
    dates, ndvi = modis.load(data, "ndvi")
    ndvi[modis.load(data, "blue")[1] > 0.1] = np.nan
    assert np.isnan(ndvi).mean() > 0.02
    model, times = Harmonics(order, trend), modis.days(dates)
    expected = modis.least_squares(times, ndvi, order, trend)
    np.testing.assert_allclose(coefficients(model, model.fit(times, ndvi)), expected, atol=1e-7)


def test_equals_least_squares_on_each_pixels_own_days(data):
    (dates, ndvi), (_, day_of_year) = modis.load(data, "ndvi"), modis.load(data, "doy")
    day_of_year[5, :3] = np.nan
    own = modis.own_days(dates, day_of_year)
    assert (own[1:] == own[:-1]).any(), "no observation is in two composites"
    days = [observation_days(*pair) for pair in zip(day_of_year, dates.date, strict=True)]
    np.testing.assert_array_equal(days, own)
    model, times = Harmonics(2), modis.days(dates)
    expected = modis.least_squares(times, ndvi, 2, True, own)
    found = coefficients(model, model.fit(times, ndvi, days))
    np.testing.assert_allclose(found, expected, atol=1e-7)


@given(st.floats(0.05, 6.2), st.floats(0.1, 5), st.floats(-2, 2))
def test_recovers_a_known_wave(phase, amplitude, trend):
    times = np.sort(np.random.default_rng(0).uniform(3000, 4500, 60))
    years = (times - (times[0] + times[-1]) / 2) / 365.25
    series = 290 + trend * years + amplitude * np.cos(4 * np.pi * times / 365.25 - phase)
    model = Harmonics(2)
    fit = dict(zip(model.names, model.fit(times, series[:, None])[:, 0], strict=True))
    wanted = {
        "mean": 290,
        "trend": trend,
        "amplitude1": 0,
        "amplitude2": amplitude,
        "phase2": phase,
    }
    assert {name: fit[name] for name in wanted} == pytest.approx(wanted, abs=2e-4)
    assert 0 <= fit["variance"] < 1e-8


def test_ill_posed_pixels_are_missing_and_the_rest_are_tame():
    random = np.random.default_rng(1)
    times = np.arange(46) * 16.0
    values = random.normal(0.5, 0.05, (46, 6000)).astype(np.float32)
    values[random.random(values.shape) > np.linspace(0, 0.5, 6000)] = np.nan
    values[:, -1] = np.where(times % 365 < 70, random.normal(0.5, 0.05, 46), np.nan)  # one season
    fit = Harmonics(2).fit(times, values)
    missing = np.isnan(fit[0])
    assert (np.isnan(fit) == missing).all()
    assert missing[-1]
    assert missing[np.isfinite(values).sum(axis=0) <= 6].all()
    assert not missing[np.isfinite(values).sum(axis=0) >= 20].any()
    assert np.nanmax(abs(fit[0] - 0.5)) < 0.5
    unguarded = modis.least_squares(times, values[:, None, -1:], 2, True)
    assert abs(unguarded[2:6]).max() > 1 > np.nanmax(abs(fit[2:6]))


def test_one_date_a_year_is_singular():
    times = np.arange(12) * 365.25
    assert np.isnan(Harmonics().fit(times, np.ones((12, 3), np.float32))).all()
    with pytest.raises(InputError, match="12 dates over 4018 days"):
        Harmonics().require_enough(times, "ndvi")
    Harmonics(0).require_enough(times, "ndvi")


def fit_a_stream(dates):
    images = (np.full((100, 100), date % 7, np.float32) for date in range(dates))
    Harmonics(2).fit(np.arange(dates) * 16.0, images)


def test_memory_does_not_grow_with_the_dates():
    _compiling, few, many = peaks(*(partial(fit_a_stream, dates) for dates in (30, 30, 600)))
    assert many < 1.1 * few < 1.1 * 10_000 * Harmonics(2).bytes_per_cell
