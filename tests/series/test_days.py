import datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cloudmap.series.days import counted_once, observation_days


@given(st.integers(1990, 2040), st.sampled_from([0, 16, 180, 352, 360]), st.integers(-31, 300))
def test_a_day_of_year_returns_to_its_date(year, start, lag):
    composite = datetime.date(year, 1, 1) + datetime.timedelta(start)
    seen = composite + datetime.timedelta(lag)
    found = observation_days(np.array([seen.timetuple().tm_yday]), composite)
    assert found[0] == (seen - datetime.date(2000, 1, 1)).days


def test_a_repeat_is_dropped_across_another_satellites_composite():
    values = np.float32([[0.5, 0.5], [0.6, 0.6], [np.nan, np.nan], [0.5, 0.7]])
    days = np.float32([[366, 366], [366, 367], [np.nan, np.nan], [366, 366]])
    kept = [own for _, own in counted_once(zip(values, days, strict=True))]
    np.testing.assert_array_equal(kept, [*days[:3], [np.nan, 366]])
