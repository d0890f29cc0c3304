import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from tests.rasters import UTM, read, write

NAN = np.nan
ROW = Grid(UTM, 500_000, 5_300_000, 30, 30, 1, 4)


def test_the_files_scale_and_offset_apply_once_and_spare_nodata(tmp_path):
    path = write(
        tmp_path / "a.tif", np.int16([[0, 100, -9999, 250]]), scale=0.01, offset=5, nodata=-9999
    )
    assert_allclose(read(path, ROW), [[5, 6, NAN, 7.5]])


def test_the_jobs_scale_replaces_the_files(tmp_path):
    path = write(tmp_path / "a.tif", np.int16([[0, 1, 2, 3]]), scale=0.01, offset=5)
    assert_allclose(read(path, ROW, scale=10, offset=0), [[0, 10, 20, 30]])


def test_each_band_and_each_file_of_a_mosaic_has_its_own_scale(tmp_path):
    first = write(tmp_path / "a.tif", np.int16([[[1, 1, 0, 0]], [[10, 20, 0, 0]]]), nodata=0)
    second = write(tmp_path / "b.tif", np.int16([[[1] * 4], [[7, 7, 3000, 4000]]]), scale=0.001)
    with rasterio.open(first, "r+") as raster:
        raster.scales = (50, 0.1)
    assert_allclose(read([first, second], ROW, band=2), [[1, 2, 3, 4]])


def test_classes_are_never_scaled(tmp_path):
    path = write(tmp_path / "a.tif", np.uint8([[1, 2, 3, 4]]), scale=0.5, offset=1)
    assert_array_equal(read(path, ROW, classes=True), [[1, 2, 3, 4]])


def test_nodata_counts_wherever_it_is_declared(tmp_path):
    path = write(tmp_path / "a.tif", np.int16([[-1, -2, 900, 4]]), nodata=-1)
    assert_array_equal(read(path, ROW, nodata=(-2,), valid_range=(-5, 100)), [[NAN, NAN, NAN, 4]])


def test_a_mask_band_and_a_sidecar_declare_nodata_too(tmp_path):
    path = write(tmp_path / "a.tif", np.uint8([[1, 2, 3, 4]]))
    with rasterio.open(path, "r+") as raster:
        raster.write_mask(np.array([[False, True, True, True]]))
    (tmp_path / "a.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>4</NoDataValue></PAMRasterBand></PAMDataset>'
    )
    assert_array_equal(read(path, ROW), [[NAN, 2, 3, NAN]])


def test_infinities_and_rounded_float_fills_are_missing(tmp_path):
    path = write(tmp_path / "a.tif", np.float32([[np.inf, -3.4e38, -9999.9, 1]]), nodata=-9999.9)
    assert_array_equal(read(path, ROW), [[NAN, NAN, NAN, 1]])


@pytest.mark.parametrize("values", [np.float32([[1, 2.5, 3, 4]]), np.int32([[1, 2**24 + 1, 3, 4]])])
def test_codes_that_are_not_small_whole_numbers_are_refused(tmp_path, values):
    with pytest.raises(InputError, match=r"a\.tif is read as classes"):
        read(write(tmp_path / "a.tif", values), ROW, classes=True)


def test_a_file_of_several_bands_needs_the_band_named(tmp_path):
    path = write(tmp_path / "a.tif", np.ones((3, 1, 4), np.uint8))
    with pytest.raises(InputError, match="has 3 bands, and the job names none"):
        read(path, ROW)
