"""Tiled equals untiled, to the bit, and unfinished work resumes."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cloudmap.covariates.terrain import seams
from cloudmap.covariates.terrain.settings import UNITS
from cloudmap.grid import Grid, Tiling
from tests.terrain import dems

EVERYTHING = {"attributes": tuple(UNITS), "octaves": 3}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    gaps = np.isnan(expected["elevation"])
    for name, layer in expected.items():
        assert_array_equal(found[name], layer, err_msg=name)
        assert_array_equal(np.isfinite(layer), ~gaps, err_msg=name)


def island(shape=(61, 83)):
    """Whole metres, so with many ties and flats, and a sea."""
    z = np.round(dems.hills(shape, relief=20))
    return np.where(z < 285, np.nan, z)


@pytest.mark.parametrize(("tile", "routing"), [(20, "mfd"), (41, "d8"), (60, "mfd")])
def test_ragged_tiles(tmp_path, tile, routing):
    z = island()
    settings = {"grid": dems.grid_of(z, 10, 14), "routing": routing, **EVERYTHING}
    whole = dems.derive(tmp_path / "whole", z, **settings)
    assert (whole["filled_elevation"] > z).sum() > 100
    assert_same(dems.derive(tmp_path / "tiled", z, tile=tile, **settings), whole)


def test_tiles_of_one_cell(tmp_path):
    z = np.round(dems.hills((6, 7), relief=20))
    assert_same(dems.derive(tmp_path / "tiled", z, tile=1), dems.derive(tmp_path / "whole", z))


@pytest.mark.parametrize("routing", ["d8", "mfd"])
@pytest.mark.parametrize("dammed", [False, True])
def test_a_valley_that_crosses_one_seam_50_times(tmp_path, routing, dammed):
    z, path = dems.meander(50)
    if dammed:
        z[path[-1]] = 850  # the whole valley becomes one winding lake
    settings = {"attributes": ("elevation", "filled_elevation", "flow_accumulation", "twi")}
    whole = dems.derive(tmp_path / "whole", z, routing=routing, **settings)
    tiled = dems.derive(tmp_path / "tiled", z, routing=routing, tile=24, **settings)
    assert_same(tiled, whole)
    assert tiled["filled_elevation"][path[0]] == (850 if dammed else 800)
    assert tiled["flow_accumulation"][path[-1]] > 100 * len(path)


@pytest.mark.parametrize(
    ("file", "grid", "tile"),
    [
        ("srtm3_N44W072_epsg4326.tif", Grid("EPSG:32619", 255e3, 4995e3, 150, 150, 830, 640), 300),
        ("new_zealand_1km_epsg2193.tif", None, 333),
    ],
)
def test_real_dems(data, tmp_path, file, grid, tile):
    path = data / "data/dems" / file
    if grid is None:
        (header,) = dems.read_headers([str(path)])
        dx, _, left, _, dy, top = header.transform[:6]
        grid = Grid(header.crs, left, top, dx, -dy, header.height, header.width)
    whole, tiled = (
        dems.layers(dems.plan(path, grid, tmp_path, tile=size, **EVERYTHING), grid.window)
        for size in (2048, tile)
    )
    assert 0.05 < np.isnan(whole["elevation"]).mean() < 0.95
    assert_same(tiled, whole)


def test_tiles_outside_the_area_still_send_their_water(tmp_path):
    z = dems.hills((60, 60))
    path, tiling = dems.write(tmp_path / "dem.tif", z), Tiling(dems.grid_of(z), 20)
    one = tiling.keeping(np.arange(9).reshape(3, 3) == 4)
    found, expected = (
        dems.layers(dems.plan(path, t, tmp_path / str(n), tile=20), tiling.tile(1, 1))
        for n, t in enumerate((one, tiling))
    )
    assert_same(found, expected)


def test_an_interrupted_derivation_resumes_and_a_finished_one_does_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(seams, "CHECKPOINT_SECONDS", 0)
    z, _ = dems.meander(10)
    path, grid = dems.write(tmp_path / "dem.tif", z), dems.grid_of(z)
    straight = dems.Counting()
    reference = dems.plan(path, grid, tmp_path / "straight", tile=24, octaves=0)
    expected = dems.layers(reference, grid.window, straight)
    terrain = dems.plan(path, grid, tmp_path / "broken", tile=24, octaves=0)
    failures = 0
    for _ in range(straight.tasks):
        try:
            found = dems.layers(terrain, grid.window, dems.Counting(limit=3))
            break
        except ConnectionError:
            failures += 1
    assert straight.tasks // 3 - 1 <= failures <= straight.tasks // 3 + 1
    assert_same(found, expected)
    assert_same(dems.layers(replace(terrain), grid.window, dems.Counting(limit=0)), expected)
