import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from cloudmap.covariates.gaps import Gaps
from cloudmap.errors import InputError
from cloudmap.grid import Grid, Window
from tests.covariates.scenery import GRID, assert_same, derive, write


def filled(values, gaps, classes):
    return gaps.fill(np.pad(values, gaps.halo, constant_values=np.nan), classes)


@given(st.integers(0, 99), st.floats(2, 9), st.sampled_from([0.5, 1, 2]))
def test_a_gap_takes_a_nearest_class_within_reach_and_none_beyond(seed, distance, dy):
    valid = np.random.default_rng(seed).random((20, 25)) < 0.02
    valid[3, 3] = True
    own = np.where(valid, np.arange(500).reshape(20, 25), np.nan)
    found = filled(own, Gaps.within(distance, Grid("", 0, 0, 1, dy, 20, 25)), classes=True)
    least = distance_transform_edt(~valid, sampling=(dy, 1))
    np.testing.assert_array_equal(np.isfinite(found), least <= distance * (1 + 1e-9))
    rows, cols = np.nonzero(np.isfinite(found))
    donor_rows, donor_cols = np.divmod(found[rows, cols], 25)
    reached = np.hypot((rows - donor_rows) * dy, cols - donor_cols)
    np.testing.assert_allclose(reached, least[rows, cols])


def test_numbers_are_weighted_by_inverse_squared_distance():
    row = np.float32([[10, np.nan, np.nan, 40]])
    assert filled(row, Gaps(5.0), classes=False).tolist() == [[10, 16, 34, 40]]


@pytest.mark.parametrize("kind", ["numeric", "categorical"])
def test_filling_is_exact_across_tiles_and_looks_beyond_the_grid(tmp_path, kind):
    values = np.random.default_rng(0).integers(1, 9, (24, 30), dtype=np.uint8)
    values[4:19, 2:22] = 0
    table = {"kind": kind, "source": write(tmp_path / "a.tif", values, nodata=0), "fill": 100}
    whole = derive(table, tmp_path)
    assert_same(whole, derive(table, tmp_path, tile=8))
    assert np.isnan(whole[""]).sum() == 5 * 10
    inner = Window(6, 4, 9, 9)
    assert_same({"": whole[""][inner.slices]}, derive(table, tmp_path, GRID.crop(inner)))


@pytest.mark.parametrize("distance", [5, 20_000])
def test_distances_out_of_range_are_refused(distance):
    with pytest.raises(InputError, match="20 to 10240"):
        Gaps.within(distance, GRID)
