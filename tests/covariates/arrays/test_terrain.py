import dask
import distributed
import numpy as np
import pytest
import rioxarray
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Geod

import cloudmap
from cloudmap.projection import reproject
from tests.terrain import dems

Z = dems.hills((40, 50))
Z[10:14, 20:30] = np.nan


@pytest.fixture
def dem(tmp_path):
    """As a user opens it: with a band dimension, and nodata still in place."""
    return rioxarray.open_rasterio(dems.write(tmp_path / "dem.tif", Z), chunks={"x": 17, "y": 9})


def test_nothing_is_computed_early_and_values_equal_those_of_a_job(dem, tmp_path):
    def refuse(*args, **kwargs):
        raise AssertionError("computed early")

    with dask.config.set(scheduler=refuse):
        lazy = cloudmap.gaussian_pyramid(dem, 2, tile=32, scratch=tmp_path / "scratch")
    assert not (tmp_path / "scratch").exists()
    assert lazy.twi_40m.chunks == ((32, 8), (32, 18))
    assert (lazy.slope.rio.crs, lazy.slope.rio.transform()) == (dem.rio.crs, dem.rio.transform())
    expected, found = dems.derive(tmp_path, Z, octaves=2), lazy.compute()
    assert list(found) == list(expected)
    assert_array_equal(found.to_dataarray(), list(expected.values()))


def test_orientation_does_not_matter(dem):
    turned = dem[0, ::-1, ::-1].T.load()
    found = cloudmap.aspect(turned)
    assert_array_equal(found.y, turned.y)
    assert_allclose(found[::-1, ::-1], cloudmap.aspect(dem), atol=1e-6)


def test_aspect_points_downhill_and_is_missing_on_level_ground(dem):
    ramp = xr.zeros_like(dem) + np.maximum(dem.x - dem.x[25], 0).drop_vars("spatial_ref")
    found = cloudmap.aspect(ramp).values
    assert_allclose(found[:, 26:], 1.5 * np.pi, rtol=1e-6)
    assert np.isnan(found[:, :24]).all()


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857"])
def test_degrees_and_mercator_are_measured_on_the_ground(crs):
    corners = reproject(np.array([10.0, 11.0]), np.array([55.0, 65.0]), "EPSG:4326", crs)
    x, y = np.linspace(*corners[0], 30), np.linspace(*corners[1], 400)
    lon, lat = reproject(*np.meshgrid(x, y), crs, "EPSG:4326")
    earth = Geod(ellps="WGS84")
    cone = earth.inv(lon, lat, 0 * lon - 5, 0 * lat + 50)[2] / 1000
    dem = xr.DataArray(cone, {"lat": y, "lon": x}).rio.write_crs(crs)
    assert_allclose(cloudmap.slope(dem)[1:-1, 1:-1], 0.001, rtol=1e-3)
    # On a slope to the south, each cell drains the strip to its north.
    area = cloudmap.flow_accumulation(dem.copy(data=lat * 100), "d8")[1, 5]
    west, east = (lon[0, 4:6] + lon[0, 5:7]) / 2
    south, north = lat[:2, 0].mean(), lat[-2:, 0].mean()
    strip, _ = earth.polygon_area_perimeter([west, east, east, west], [south, south, north, north])
    assert area == pytest.approx(strip, rel=1e-4)


def test_cells_in_feet_and_scaled_elevations(dem):
    ramp = (xr.zeros_like(dem) + dem.x - dem.x[0].item()).rio.write_crs("EPSG:2263")
    found = cloudmap.slope(ramp.assign_attrs(scale_factor=1200 / 3937))
    assert_allclose(found, np.pi / 4, rtol=1e-5)


def test_fill_values_are_missing_as_in_a_job(dem):
    rounded = dem.where(dem != dem.rio.nodata, np.float32(-3.4e38))
    assert_array_equal(cloudmap.terrain_attribute(rounded, "elevation"), Z.astype(np.float32))


def test_on_a_cluster(dem, tmp_path):
    expected = dems.derive(tmp_path, Z, attributes=("twi", "filled_elevation"))
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "protocol": "inproc://"}
    with distributed.Client(dashboard_address="127.0.0.1:0", **options):
        held = dem.persist()
        assert_array_equal(cloudmap.wetness_index(held, tile=32), expected["twi"])
        assert_array_equal(cloudmap.fill_depressions(held), expected["filled_elevation"])


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda dem: xr.DataArray(Z, {"y": dem.y.values, "x": dem.x.values}), {}, "no CRS"),
        (lambda dem: xr.concat([dem, dem], "band"), {}, "one band"),
        (lambda dem: dem.drop_vars("x"), {}, "coordinates named"),
        (lambda dem: dem.isel(x=[0, 1, 5]), {}, "regular grid"),
        (lambda dem: dem.isel(x=[0]), {}, "regular grid"),
        (lambda dem: dem, {"ruting": "d8"}, "Did you mean 'routing'"),
    ],
)
def test_refusals(dem, spoil, options, message):
    with pytest.raises(cloudmap.InputError, match=message):
        cloudmap.terrain_attribute(spoil(dem), "twi", **options)
