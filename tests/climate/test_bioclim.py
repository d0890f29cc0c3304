import numpy as np
import pytest

from cloudmap.climate.bioclim import bioclim, choose
from cloudmap.errors import InputError

TMIN = np.array([10, 12, 14, 16, 18, 20, 22, 21, 19, 17, 15, 12.0])[:, None]
RAIN = np.array([0, 2, 10, 30, 80, 160, 80, 20, 40, 60, 20, 0.0])[:, None]
MONTHLY = {"tmin": TMIN, "tmax": TMIN + 5, "precipitation": RAIN}
DISMO = [18.8333, 5, 29.4118, 384.5501, 27, 10, 17, 22.5, 13.8333, 23.5, 13.8333]
DISMO += [502, 160, 0, 109.9637, 320, 2, 260, 2]


@pytest.mark.parametrize("shift", [0, 1, 6, 7])
def test_equals_dismo_wherever_the_year_starts(shift):
    monthly = {name: np.roll(values, shift, axis=0) for name, values in MONTHLY.items()}
    np.testing.assert_allclose(bioclim(monthly, choose(monthly))[:, 0], DISMO, atol=1e-4)


def test_tied_quarters_go_to_the_earliest():
    found = bioclim(MONTHLY | {"precipitation": np.full((12, 1), 0.1)}, [8, 9])
    assert found[:, 0].tolist() == [14.5, 14.5]


def test_one_missing_month_blanks_all_variables_of_that_cell_only():
    monthly = {name: np.tile(values, 5000) for name, values in MONTHLY.items()}
    monthly["precipitation"][3, 4500] = monthly["tmax"][0, 7] = np.nan
    missing = np.isnan(bioclim(monthly, choose(monthly)))
    assert missing[:, [7, 4500]].all()
    assert missing.sum() == 2 * 19


def test_precipitation_alone_gives_its_own_variables():
    found = bioclim({"precipitation": RAIN}, choose(["precipitation"]))
    np.testing.assert_allclose(found[:, 0], DISMO[11:17], atol=1e-4)
    with pytest.raises(InputError, match="BIO8 needs monthly tmin and tmax"):
        choose(["precipitation"], [12, 8])
    with pytest.raises(InputError, match="1 to 19"):
        choose(MONTHLY, [20])
