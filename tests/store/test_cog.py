import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rio_cogeo import cog_validate

from cloudmap.errors import StoreError
from cloudmap.grid import Grid, Tiling
from cloudmap.store.cog import Band, write_cog
from cloudmap.store.folder import Folder


def written(folder, values, band):
    """Through every tile but the first."""
    grid = Grid("EPSG:3035", 4e6, 3e6, 250, 250, *values.shape)
    blocks = [(tile, values[tile.slices]) for tile in Tiling(grid, 300).tiles()][1:]
    write_cog(Folder(str(folder)), "a.tif", grid, band, blocks)
    values[:300, :300] = np.nan
    return folder / "a.tif"


def test_a_cog_is_valid_and_holds_its_values_name_unit_and_true_statistics(tmp_path):
    values = np.random.default_rng(0).normal(1e4, 2, (1100, 700)).astype(np.float32)
    path = written(tmp_path, values, Band("soc_mean", "g/kg"))
    assert cog_validate(path, strict=True, quiet=True) == (True, [], [])
    with rasterio.open(path) as cog:
        assert_array_equal(cog.read(1), values)
        assert (cog.descriptions, cog.units, cog.overviews(1)) == (("soc_mean",), ("g/kg",), [2, 4])
        tags = {key.removeprefix("STATISTICS_"): float(text) for key, text in cog.tags(1).items()}
    valid = values[np.isfinite(values)].astype(float)
    assert tags == pytest.approx(
        {
            "MINIMUM": valid.min(),
            "MAXIMUM": valid.max(),
            "MEAN": valid.mean(),
            "STDDEV": valid.std(),
            "VALID_PERCENT": 100 * valid.size / values.size,
        }
    )


def test_every_overview_is_the_mean_of_its_cells(tmp_path):
    values = np.random.default_rng(0).normal(size=(1200, 1200)).astype(np.float32)
    path = written(tmp_path, values, Band("a"))
    for level, factor in enumerate((2, 4)):
        with rasterio.open(path, overview_level=level) as overview:
            means = values.reshape(1200 // factor, factor, -1, factor).mean(axis=(1, 3))
            assert_allclose(overview.read(1), means, atol=1e-6)


def test_overviews_of_classes_hold_only_classes(tmp_path):
    values = np.random.default_rng(0).choice(np.float32([0, 1, 7]), (1100, 700))
    with rasterio.open(
        written(tmp_path, values, Band("a", classes=True)), overview_level=1
    ) as overview:
        assert_array_equal(np.unique(overview.read(1)), [0, 1, 7, np.nan])


def test_a_scratch_disk_that_fills_gives_an_error_or_the_whole_map(tmp_path):
    """A limit on the size of files makes writes fail as a full disk does."""
    resource = pytest.importorskip("resource")
    values = np.random.default_rng(0).normal(size=(700, 1100)).astype(np.float32)
    before, outcomes = resource.getrlimit(resource.RLIMIT_FSIZE), set()
    for megabytes in (0.001, 0.5, 1.5, 2.5, 4.5, 5.5, 6.2, 9):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(megabytes * 1e6), before[1]))
        try:
            path = written(tmp_path / str(megabytes), values, Band("a"))
        except StoreError as error:
            outcomes.add("scratch disk" in str(error))
            continue
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        with rasterio.open(path) as cog:
            assert_array_equal(cog.read(1), values)
        outcomes.add("whole")
    assert outcomes == {True, "whole"}
