import numpy as np
import pandas as pd
import pytest

from cloudmap.errors import InputError
from cloudmap.series.quality import Quality


def test_bit_fields_equal_the_digits_of_real_modis_flags(data):
    codes = pd.read_csv(data / "data/modis-mod13a1-sites/series.csv").DetailedQA.dropna()
    digits = [f"{int(code):016b}" for code in codes]
    expected = [text[-2:] in ("00", "01") and text[1] == "0" for text in digits]
    quality = Quality.of(bits={"0-1": [0, 1], "14": [0]})
    assert 0.5 < np.mean(expected) < 0.9
    assert quality.passes(codes.to_numpy(np.float32)).tolist() == expected


def test_codes_are_kept_or_dropped_and_unknown_quality_fails():
    codes = np.array([0, 1, 3, np.nan], np.float32)
    assert Quality.of(keep=[0, 1]).passes(codes).tolist() == [True, True, False, False]
    assert Quality.of(drop=[1]).passes(codes).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("bits", "message"),
    [
        ({}, "which codes"),
        ({"3-1": [0]}, "name bits"),
        ({"24": [0]}, "below"),
        ({"2": [2]}, "0 to 1"),
    ],
)
def test_refusals(bits, message):
    with pytest.raises(InputError, match=message):
        Quality.of(bits=bits)
