import logging
import os

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.sources import gdal, reader
from cloudmap.sources.asset import Coding
from cloudmap.sources.header import read_headers
from tests import web
from tests.rasters import ORIGIN, UTM, read, write

SAME = Grid(UTM, 500_000, 5_300_000, 30, 30, 24, 36)
DEGREES = Affine(0.001, 0, 14.97, 0, -0.0007, 47.87)
NOISE = np.random.default_rng(0).normal(size=(80, 90)).astype(np.float32)


def centres(grid):
    return np.meshgrid(grid.x(np.arange(grid.width)), grid.y(np.arange(grid.height)))


def warped(path, grid, method):
    shape = {"height": grid.height, "width": grid.width, "dtype": "float32", "nodata": np.nan}
    exact = {"tolerance": 1e-9, "XSCALE": 1, "YSCALE": 1, "resampling": method}
    with (
        rasterio.open(path) as source,
        WarpedVRT(source, crs=grid.crs, transform=grid.transform, **shape, **exact) as vrt,
    ):
        return vrt.read(1)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        (UTM, ORIGIN @ Affine.translation(-3.3, -2.6)),
        (UTM, Affine(30, 0, 499_700, 0, 30, 5_298_000)),  # south up
        (UTM, Affine(-30, 0, 502_000, 0, -30, 5_300_300)),  # east first
        (UTM, ORIGIN @ Affine.translation(0, -30) @ Affine.rotation(20)),
        ("EPSG:4326", DEGREES),  # latitude first
        ("EPSG:3035", Affine(25, 0, 4_694_500, 0, -25, 2_762_200)),  # northing first
    ],
)
def test_each_cell_reads_the_value_at_its_own_coordinates(tmp_path, crs, transform):
    """The source holds each pixel's easting and northing, which interpolation reproduces."""
    cols, rows = np.meshgrid(np.arange(90) + 0.5, np.arange(80) + 0.5)
    x, y = Transformer.from_crs(crs, UTM, always_xy=True).transform(*transform @ (cols, rows))
    path = write(tmp_path / "a.tif", np.float32([x - 500_000, y - 5_300_000]), transform, crs)
    for band, expected in zip(
        (1, 2), np.array(centres(SAME)) - [[[500_000]], [[5_300_000]]], strict=True
    ):
        assert_allclose(
            read(path, SAME, band=band), expected, atol=2 if transform.b or crs != UTM else 0.01
        )


def test_an_aligned_source_is_copied_bit_for_bit(tmp_path):
    path = write(tmp_path / "a.tif", NOISE, ORIGIN @ Affine.translation(-5, -7))
    assert_array_equal(read(path, SAME), NOISE[7:31, 5:41])


def test_refining_equals_gdals_exact_bilinear_warp(data):
    path = data / "data/dems/srtm3_N44W072_epsg4326.tif"
    grid = Grid("EPSG:32619", 262_000, 4_930_000, 40, 40, 300, 400)
    assert_allclose(read(path, grid), warped(path, grid, Resampling.bilinear), atol=0.02)


def test_coarsening_equals_gdals_average(data):
    path = data / "data/ebergoetzen/25m/DEMTOPx.tif"
    grid = Grid("EPSG:31467", 3_570_110, 5_717_905, 110, 110, 80, 80)
    assert_allclose(read(path, grid), warped(path, grid, Resampling.average), atol=1e-3)


def test_nodata_is_masked_before_averaging(tmp_path):
    path = write(
        tmp_path / "a.tif",
        np.int16([[4, -9999, -9999, -9999], [8, -9999, -9999, -9999]]),
        nodata=-9999,
    )
    assert_array_equal(read(path, Grid(UTM, 500_000, 5_300_000, 60, 60, 1, 2)), [[6, np.nan]])


def test_classes_take_the_mode_when_coarsened_and_the_nearest_when_refined(tmp_path):
    path = write(tmp_path / "a.tif", np.uint8([[9, 9, 1], [9, 1, 5], [9, 5, 0]]), nodata=0)
    assert read(path, Grid(UTM, 500_000, 5_300_000, 90, 90, 1, 1), classes=True) == 9
    fine = read(path, Grid(UTM, 500_000, 5_300_000, 10, 10, 9, 9), classes=True)
    assert_array_equal(fine, np.kron([[9, 9, 1], [9, 1, 5], [9, 5, np.nan]], np.ones((3, 3))))


@pytest.fixture(scope="module")
def quarters(tmp_path_factory):
    """A holed raster in degrees, whole and as four abutting files."""
    folder = tmp_path_factory.mktemp("quarters")
    values = np.where(NOISE > 1.5, np.nan, np.round(3 * NOISE))
    parts = [
        write(
            folder / f"{i}{j}.tif",
            values[i : i + 40, j : j + 45],
            DEGREES @ Affine.translation(j, i),
            "EPSG:4326",
        )
        for i in (0, 40)
        for j in (0, 45)
    ]
    return write(folder / "whole.tif", values, DEGREES, "EPSG:4326"), parts


@given(tile=st.integers(7, 40), size=st.sampled_from([20, 76, 130]), classes=st.booleans())
def test_neither_tiles_nor_the_seams_of_a_mosaic_change_a_value(quarters, tile, size, classes):
    whole, parts = quarters
    grid = Grid(UTM, 501_100 - 20 * size, 5_298_800 + 20 * size, size, size, 41, 43)
    expected = read(whole, grid, classes=classes)
    assert np.isfinite(expected).mean() > 0.8
    assert_array_equal(read(whole, grid, tile, classes), expected)
    assert_allclose(read(parts, grid, tile, classes), expected, atol=1e-5)


def test_abutting_files_of_different_resolution_leave_no_gap(tmp_path):
    west = write(tmp_path / "w.tif", np.ones((80, 35), np.float32), DEGREES, "EPSG:4326")
    east = write(
        tmp_path / "e.tif",
        np.full((40, 30), 2, np.float32),
        DEGREES @ Affine.translation(35, 0) @ Affine.scale(2),
        "EPSG:4326",
    )
    assert set(np.unique(read([west, east], SAME))) == {1, 2}


@pytest.mark.parametrize("tile", [6, 36])
def test_the_first_valid_file_wins_though_their_pixels_alternate(tmp_path, tile):
    first = write(tmp_path / "1.tif", np.full((24, 6), 1, np.uint8))
    second = write(tmp_path / "2.tif", np.full((12, 12), 2, np.uint8), ORIGIN @ Affine.scale(2))
    third = write(tmp_path / "3.tif", np.full((24, 36), 3, np.uint8))
    assert_array_equal(
        read([first, second, third], SAME, tile), [[1] * 6 + [2] * 18 + [3] * 12] * 24
    )


@pytest.mark.parametrize("west", [-180, 0])
def test_a_global_raster_is_read_across_the_antimeridian(tmp_path, west):
    longitude = np.arange(720) / 2 + west + 0.25
    path = write(
        tmp_path / "a.tif",
        np.tile(np.float32(longitude % 360), (360, 1)),
        Affine(0.5, 0, west, 0, -0.5, 90),
        "EPSG:4326",
    )
    grid = Grid("EPSG:3832", 3_000_000, -1_000_000, 20_000, 20_000, 20, 40)
    expected = (
        Transformer.from_crs(grid.crs, "EPSG:4326", always_xy=True).transform(*centres(grid))[0]
        % 360
    )
    assert expected.min() < 179 < 181 < expected.max()
    assert_allclose(read(path, grid), expected, atol=0.25)


def test_a_window_that_needs_many_pixels_is_read_in_parts(tmp_path, monkeypatch):
    path, grid = write(tmp_path / "a.tif", NOISE), Grid(UTM, 500_000, 5_300_000, 300, 300, 8, 9)
    monkeypatch.setattr(reader, "MOST_PIXELS", 500)
    assert_allclose(read(path, grid), NOISE.reshape(8, 10, 9, 10).mean(axis=(1, 3)), atol=1e-6)


def test_a_file_that_changes_while_it_is_read_fails(tmp_path):
    path = write(tmp_path / "a.tif", NOISE)
    asset = read_headers([path])[0].asset(SAME, None, Coding())
    os.utime(path, (0, 0))
    with (
        pytest.raises(InputError, match=r"a\.tif changed during the run"),
        reader.Reader(SAME) as reading,
    ):
        reading.read([asset], SAME.window)


def test_a_glob_works_in_a_folder_with_brackets(tmp_path):
    for name, value in (("soil [12]", 1), ("soil 2", 2)):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "a.tif", np.full((24, 36), value, np.uint8))
    assert read(tmp_path / "soil [12]/*.tif", SAME).max() == 1


def test_the_source_of_a_nested_vrt_is_part_of_its_identity(tmp_path):
    rasterio.shutil.copy(write(tmp_path / "a.tif", NOISE), tmp_path / "inner.vrt", driver="VRT")
    (tmp_path / "outer.vrt").write_text(
        (tmp_path / "inner.vrt").read_text().replace("a.tif", "inner.vrt")
    )
    (before,) = read_headers([str(tmp_path / "outer.vrt")])
    assert read_headers([str(tmp_path / "outer.vrt")]) == [before]
    os.utime(tmp_path / "a.tif", (0, 0))
    assert read_headers([str(tmp_path / "outer.vrt")]) != [before]


def test_a_truncated_file_is_an_error_and_not_nodata(tmp_path):
    path = write(tmp_path / "a.tif", NOISE)
    with rasterio.open(path) as source:
        rasterio.shutil.copy(source, tmp_path / "b.tif", driver="COG")
    (tmp_path / "b.tif").write_bytes((tmp_path / "b.tif").read_bytes()[:9000])
    with pytest.raises(InputError, match=r"b\.tif cannot be read"):
        read(tmp_path / "b.tif", SAME)


def test_a_file_without_a_crs_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no coordinate system"):
        read(write(tmp_path / "a.tif", NOISE, crs=None), SAME)


def test_a_glob_in_s3_is_a_mosaic_and_a_replaced_object_is_read_anew(tmp_path, s3, bucket):
    for shift in (0, 1):
        s3.put_file(write(tmp_path / "a.tif", NOISE[:24, :18] + shift), f"{bucket}/dem/a.tif")
        s3.put_file(
            write(
                tmp_path / "b.tif", NOISE[:24, 18:36] + shift, ORIGIN @ Affine.translation(18, 0)
            ),
            f"{bucket}/dem/b.tif",
        )
        assert_array_equal(read(f"{bucket}/dem/*.tif", SAME), NOISE[:24, :36] + shift)


def test_a_server_that_is_down_is_not_the_users_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(gdal, "_PAUSES", ())
    write(tmp_path / "a.tif", NOISE)
    with web.serve(tmp_path) as url:
        asset = read_headers([f"{url}/a.tif"])[0].asset(SAME, None, Coding())
    with pytest.raises(ConnectionError, match=r"a\.tif is failing"), reader.Reader(SAME) as reading:
        reading.read([asset], SAME.window)


def test_a_signed_url_is_read_and_its_signature_goes_nowhere(tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG, "rasterio")
    monkeypatch.setattr(gdal, "_PAUSES", ())
    write(tmp_path / "a.tif", NOISE)
    (tmp_path / "bad.tif").write_text("no raster")
    with web.serve(tmp_path) as url:
        assert_array_equal(read(f"{url}/a.tif?sig=SECRET", SAME), NOISE[:24, :36])
        first, second = (read_headers([f"{url}/a.tif?sig={s}"])[0] for s in ("SECRET", "other"))
        assert first.file == second.file
        assert "SECRET" not in repr(first)
        for name in ("missing.tif", "bad.tif"):
            with pytest.raises(InputError, match=name) as caught:
                read(f"{url}/{name}?sig=SECRET", SAME)
            assert "SECRET" not in str(caught.value)
    assert "SECRET" not in caplog.text


def test_a_vrt_may_name_one_variable_of_a_netcdf_file(tmp_path):
    both = write(tmp_path / "a.tif", np.stack([0 * NOISE, NOISE]))
    rasterio.shutil.copy(both, tmp_path / "a.nc", driver="netCDF")
    for part in (f"GTIFF_DIR:1:{both}", f'NETCDF:"{tmp_path}/a.nc":Band2'):
        rasterio.shutil.copy(part, tmp_path / "a.vrt", driver="VRT")
        (header,) = read_headers([str(tmp_path / "a.vrt")])
        found = read(tmp_path / "a.vrt", SAME, band=len(header.descriptions))
        np.testing.assert_array_equal(found, read(both, SAME, band=2))
    assert read_headers([str(tmp_path / "a.vrt")]) == [header]
    os.utime(tmp_path / "a.nc", (0, 0))
    assert read_headers([str(tmp_path / "a.vrt")]) != [header]
