from datetime import date

import pytest

from cloudmap.errors import InputError
from cloudmap.sources.dates import date_in, months_in, read_dates, require_format
from cloudmap.sources.period import Period


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("T47XML_20240419T095549_B04_10m.tif", date(2024, 4, 19)),
        ("LC08_L2SP_195025_20200601_20200824_02_T1_SR_B4.TIF", date(2020, 6, 1)),
        ("MOD13Q1.061__250m_16_days_NDVI_doy2009017_aid0001.tif", date(2009, 1, 17)),
        ("MOD13Q1.061__250m_16_days_NDVI_doy2009017000000_aid0001.tif", date(2009, 1, 17)),
        ("c_gls_NDVI300_202001110000_GLOBE.tif", date(2020, 1, 11)),
        ("X2009.03.22", date(2009, 3, 22)),
        ("wc2.1_2.5m_prec_2010-01.tif", date(2010, 1, 1)),
        ("ndvi_2009-02-30.tif", None),
        ("ndvi_2009.tif", None),
        ("band 17", None),
    ],
)
def test_dates_in_real_names(name, expected):
    assert date_in(name) == expected


def test_months_need_a_word_that_runs_through_the_year():
    months = [*range(5, 13), 1, 2, 3, 4]
    assert months_in([f"CHELSA_tasmin_{m:02}_1981-2010_V.2.1.tif" for m in months]) == months
    assert months_in([f"tile_{m + 1}.tif" for m in months]) is None


def test_lists_and_formats(tmp_path):
    path = tmp_path / "dates.txt"
    path.write_text("2009-03-22\n\n2009-04-07\n")
    assert read_dates(str(path)) == [date(2009, 3, 22), date(2009, 4, 7)]
    path.write_text("band,when\n1,2009-03-22\n")
    with pytest.raises(InputError, match="'band' where a date should be"):
        read_dates(str(path))
    for form in ("%d-%m", "%Y%H", "%Y%Y", "%Y%"):
        with pytest.raises(InputError, match="not a date format"):
            require_format(form)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2009", "2009-01-01/2009-12-31"),
        ("2015-06/..", "2015-06-01/.."),
        ("2020-01-05T00:00:00Z/2020-02-01T23:59:59Z", "2020-01-05/2020-02-01"),
        ("last 1 year", "2023-03-01/2024-02-29"),
        ("Last 10 days", "2024-02-20/2024-02-29"),
    ],
)
def test_periods(text, expected):
    assert str(Period.parse(text, today=date(2024, 2, 29))) == expected


@pytest.mark.parametrize(
    "text", ["", "2009-13", "2012/2009", "1/2/3", "last 9999 years", "last 0 days"]
)
def test_bad_periods_are_refused(text):
    with pytest.raises(InputError, match="period"):
        Period.parse(text)
