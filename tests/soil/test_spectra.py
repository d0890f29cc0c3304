import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.soil.spectra import Scans, splice


def scans(first, last, unit="nm"):
    bands = np.arange(first, last + 1, 10.0)
    return Scans.of(bands, bands[None], unit)


def test_near_and_mid_infrared_meet_at_2500_nm():
    near, mid = splice([scans(400, 4400, "cm-1"), scans(830, 3500)])
    assert near.values[0, [0, -1]].tolist() == [830, 2500]
    assert mid.values[0, [0, -1]].tolist() == [3990, 400]


@pytest.mark.parametrize(("at", "last"), [(None, 1000), (950, 950)])
def test_other_overlaps_are_cut_in_the_middle_or_where_asked(at, last):
    visible, near = splice([scans(350, 1100), scans(900, 2400)], at)
    assert (visible.wavelengths[-1], near.wavelengths[0]) == (last, last + 10)


def test_a_range_within_another_and_a_cut_outside_the_overlap_are_refused():
    with pytest.raises(InputError, match="Check their units"):
        splice([scans(400, 4400), scans(830, 3500)])
    with pytest.raises(InputError, match="overlap at 2000 nm"):
        splice([scans(350, 1100), scans(900, 2400)], 2000)
