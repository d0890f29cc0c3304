from datetime import date

import numpy as np
import pytest

from cloudmap.climate.normals import Normals
from cloudmap.errors import InputError


@pytest.mark.parametrize(
    ("variable", "unit", "value", "expected"),
    [
        ("tmin", None, 4, 4),
        ("tmin", "kelvin", 283.15, 10),
        ("tmax", "F", 50, 10),
        ("precipitation", "in", 2, 50.8),
        ("precipitation", "mm/day", 2, 57),
        ("precipitation", "kg m-2 s-1", 2 / 86400, 57),
    ],
)
def test_units_over_a_common_and_a_leap_february(variable, unit, value, expected):
    images = [(date(year, 2, 15), np.float32([value])) for year in (2003, 2004)]
    assert Normals.of(variable, unit).month(images)[0] == pytest.approx(expected, abs=1e-4)


def test_a_gap_in_one_year_is_left_out_of_the_mean():
    images = np.float32([[1, np.nan, np.nan], [3, 5, np.nan]])
    normal = Normals.of("tmin", "C").month((date(2000, 1, 1), image) for image in images)
    np.testing.assert_array_equal(normal, [2, 5, np.nan])


def test_refusals():
    with pytest.raises(InputError, match="283 °C, which no climate"):
        Normals.of("tmin", None).month([(date(2000, 1, 1), np.float32([283]))])
    with pytest.raises(InputError, match="not a known unit of tmin"):
        Normals.of("tmin", "mm")
    year = [date(2000, month, 1) for month in range(1, 13)]
    with pytest.raises(InputError, match="no image for December"):
        Normals.of("tmin", None).require_months(year[:11], "tmin")
    with pytest.raises(InputError, match="several dates in one month"):
        Normals.of("precipitation", None).require_months([*year, date(2000, 1, 2)], "rain")
