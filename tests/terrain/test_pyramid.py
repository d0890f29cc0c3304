import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from cloudmap.grid import Window
from cloudmap.terrain.pyramid import Scale, scales
from tests.terrain import dems

KERNEL = np.outer(*[np.array([1, 4, 6, 4, 1]) / 16] * 2)


def part(values, window):
    padded = np.pad(values, 8, constant_values=np.nan)
    return padded[window.shift(8, 8).slices]


def reduce(z, scale):
    if scale == Scale():
        return z
    taps = scale.reduction(scale.parent.grid(dems.grid_of(z)), scale.grid(dems.grid_of(z)).window)
    return taps.average(part(reduce(z, scale.parent), taps.source))


def expand(level, scale, base):
    taps, out = scale.expansion(base, base.window), np.empty(base.window.shape, np.float32)
    taps.add_up(part(level, taps.source), np.zeros_like(out), out)
    return out


@given(st.integers(9, 40), st.integers(9, 40), st.integers(1, 3))
def test_octaves_equal_repeated_convolution(height, width, octaves):
    z = dems.hills((height, width))
    levels = [z.astype(float)]
    for _ in range(octaves):
        levels.append(ndimage.convolve(levels[-1], KERNEL, mode="mirror")[::2, ::2])
    expected = levels[-1]
    for finer in levels[-2::-1]:
        sparse = np.zeros_like(finer)
        sparse[::2, ::2] = expected
        expected = ndimage.convolve(sparse, 4 * KERNEL, mode="mirror")
    reduced = reduce(z, Scale(octaves))
    assert_allclose(reduced, levels[-1], rtol=1e-6)
    assert_allclose(expand(reduced, Scale(octaves), dems.grid_of(z)), expected, rtol=1e-6)


def test_gaps_carry_no_weight():
    z = dems.hills((30, 31))
    z[5:20, 10:] = np.nan
    total, weight = (
        ndimage.convolve(values.astype(float), KERNEL, mode="mirror")[::2, ::2]
        for values in (np.nan_to_num(z), ~np.isnan(z))
    )
    assert_allclose(reduce(z, Scale(1)), total / np.where(weight, weight, np.nan), rtol=1e-6)


@pytest.mark.parametrize("scale", scales(3, 1)[1:])
def test_a_level_stays_in_place_and_smooths_as_its_octave_says(scale):
    base = dems.grid_of(np.empty((101, 101)), 1)
    x = base.x(np.arange(101)) - base.left - 50
    ramp, bowl = (reduce(np.tile(x**n, (101, 1)).astype(np.float32), scale) for n in (1, 2))
    level = scale.grid(base)
    middle = level.width // 2
    assert ramp[0, middle] == pytest.approx(level.x(middle) - base.left - 50, abs=1e-4)
    added = (expand(bowl, scale, base) - x**2)[50, 35:65].mean()
    assert added == pytest.approx(2 * (4**scale.octave - 1) / 3, rel=0.02)


@given(
    st.integers(1, 30), st.integers(1, 30), st.sampled_from(scales(5, 2)[1:]), st.integers(0, 99)
)
def test_a_constant_survives_any_coast_exactly(height, width, scale, seed):
    land = np.random.default_rng(seed).random((height, width)) < 0.05
    land.flat[seed % land.size] = True
    z = np.where(land, 123.4, np.nan).astype(np.float32)
    assert_array_equal(expand(reduce(z, scale), scale, dems.grid_of(z))[land], z[land])


def test_values_of_the_wrong_shape_are_refused():
    z = dems.hills((9, 9))
    with pytest.raises(ValueError, match="do not cover"):
        Scale(1).reduction(dems.grid_of(z), Window(0, 0, 2, 2)).average(z)
