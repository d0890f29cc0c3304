import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cloudmap.terrain.derivatives import derivatives
from cloudmap.terrain.surface import generalised_surface
from tests.terrain import dems

X, Y = np.meshgrid(np.arange(-10, 11) * 8.0, np.arange(8, -9, -1) * 4.0)
QUADRATIC = 0.25 * X - 0.125 * Y + X * X / 512 - X * Y / 1024 - Y * Y / 256


def test_a_quadratic_on_oblong_cells():
    p, q = 0.25 + X / 256 - Y / 1024, -0.125 - X / 1024 - Y / 128
    r, s, t, g = 1 / 256, -1 / 1024, -1 / 128, p * p + q * q
    aspect = np.arctan2(-p, -q)
    expected = [
        np.arctan(np.sqrt(g)),
        np.sin(aspect),
        np.cos(aspect),
        np.full_like(g, -(r + t) / 2),
        -(r * p * p + 2 * s * p * q + t * q * q) / g,
        -(r * q * q - 2 * s * p * q + t * p * p) / g,
    ]
    found = derivatives(QUADRATIC.astype(np.float32), dems.cells(X, 8, 4))
    assert_allclose(found, np.array(expected)[:, 1:-1, 1:-1], rtol=1e-5, atol=1e-8)


def test_a_plane_keeps_its_slope_at_edges_and_gaps():
    z = dems.bordered(np.where((X == 0) & (Y == 0), np.nan, 0.75 * Y))
    slope, sine, cosine, *curvatures = derivatives(z, dems.cells(z, 8, 4))
    gaps = 0 * z[1:-1, 1:-1]
    assert_allclose(slope, gaps + np.arctan(0.75), rtol=1e-6)
    assert_allclose([sine, cosine], [gaps, gaps - 1], atol=1e-6)
    assert_array_equal(curvatures, [gaps] * 3)


@given(st.integers(1, 4), st.integers(1, 4))
def test_level_ground_is_all_zeros(height, width):
    z = dems.bordered(np.full((height, width), 123.4))
    assert not derivatives(z, dems.cells(z)).any()


def test_the_generalised_surface_is_a_least_squares_quadratic():
    z = dems.hills((11, 11))
    y, x = np.indices(z.shape).reshape(2, -1) - 5
    fit = np.linalg.lstsq(np.c_[x**0, x, y, x * x, x * y, y * y], z.ravel().astype(float))[0]
    assert_allclose(generalised_surface(z), [[fit[0]]], rtol=1e-6)
