"""Filling, flats and flow on random DEMs full of ties and gaps, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from cloudmap.errors import InputError
from cloudmap.terrain.channels import base_level, strahler_order
from cloudmap.terrain.depressions import Basins
from cloudmap.terrain.downslope import downslope_gradient
from cloudmap.terrain.flats import FARTHEST, flat_rank, flat_steps
from cloudmap.terrain.flow import Network
from cloudmap.terrain.routing import d8, mfd
from tests.terrain import dems


@st.composite
def rough(draw):
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    z = random.integers(-2, draw(st.sampled_from([-1, 1, 30])), random.integers(1, 25, 2))
    return dems.bordered(np.where(random.random(z.shape) < 0.02, np.nan, z))


def fill(z):
    nowhere = np.empty(0, int)
    return Basins.of(z, nowhere, nowhere).filled(np.empty(0, np.float32))


def network(z, route=d8):
    rank = flat_rank(flat_steps(z, np.empty(0, int), np.empty((2, 0))))
    return route(z, rank, dems.cells(z))


@given(rough())
def test_filling_is_the_limit_of_draining_from_above(z):
    level = np.where(np.isnan(z), -np.inf, np.inf)
    for _ in range(z.size):
        level = np.fmax(z, ndimage.minimum_filter(level, 3)) * np.where(np.isnan(z), np.nan, 1)
        level[np.isnan(z)] = -np.inf
    assert_array_equal(fill(z), np.where(np.isnan(z), np.nan, level))


@given(rough(), st.sampled_from([d8, mfd]))
def test_all_water_leaves_by_the_edge(z, route):
    flow, gaps = network(fill(z), route), np.isnan(z)
    total = flow.accumulate(~gaps * 2.0**30) / 2**30
    ends = (np.diff(flow.start) == 0).reshape(z.shape)
    assert not (ends & ~ndimage.maximum_filter(gaps, 3)).any()
    assert total[ends].sum() == pytest.approx((~gaps).sum())


def test_flow_over_a_flat_keeps_to_its_middle():
    z = np.pad(np.ones((7, 30)), 1, constant_values=5)
    z[1:-1, -1] = 0
    total = network(dems.bordered(z)).accumulate(np.ones((11, 34)))
    assert total[:, 25].argmax() == 5
    assert total[5, 25] > 5 * np.delete(total[:, 25], 5).max()


def test_a_flat_too_long_to_rank_is_refused():
    with pytest.raises(InputError, match="nodata"):
        flat_rank(np.full((2, 1, 1), FARTHEST + 1.0))


def test_strahler_order_rises_only_where_equals_meet():
    # 0 and 1 join at 2; 3 joins that at 4; 5 and 6 join at 7; 4 and 7 join at 8.
    start, target = np.uint32([*range(9), 8]), np.uint32([2, 2, 4, 4, 8, 7, 7, 8])
    order = strahler_order(Network(start, target, np.ones(8, np.float32)))
    assert order.tolist() == [1, 1, 2, 1, 2, 1, 1, 2, 3]


def test_the_base_level_is_linear_between_channels_and_level_on_an_island():
    z = np.full((40, 110), 500.0)
    z[:, 0], z[:, 100], z[:, 101:105], z[7, 107] = 10, 30, np.nan, 3
    z = dems.bordered(z)
    level = base_level(z, (z == 10) | (z == 30), dems.cells(z))[1:-1, 1:-1]
    assert_allclose(level[:, :101], np.tile(np.linspace(10, 30, 101), (40, 1)), atol=0.02)
    assert_array_equal(level[:, 105:], 3)


def test_the_downslope_gradient_of_a_long_gentle_plane_is_its_slope():
    z = dems.bordered(np.tile(np.arange(3000) / 128, (3, 1)))
    gradient = downslope_gradient(z, network(z), dems.cells(z), drop=7.3)
    assert_allclose(gradient[2, 1000:-2], 1 / 1280, rtol=1e-6)
