import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.engine import Threads
from cloudmap.covariates.terrain import extent
from cloudmap.covariates.terrain.settings import UNITS, TerrainSettings
from cloudmap.errors import InputError, LostResultError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.job.source import Planning
from cloudmap.job.terrain import TerrainSection
from cloudmap.projection import reproject
from cloudmap.store.folder import Folder
from tests.sources.stac import items
from tests.terrain import dems

Z = dems.hills((70, 90))
Z[30:45, :20] = np.nan
GRID = dems.grid_of(Z)


@pytest.fixture
def dem(tmp_path):
    return dems.write(tmp_path / "dem.tif", Z)


def test_layers_are_named_by_attribute_and_cell_size(dem, tmp_path):
    terrain = dems.plan(dem, GRID, tmp_path, attributes=("slope", "mrvbf"), octaves=1)
    assert [
        (layer.name, layer.attribute, layer.octave, layer.unit) for layer in terrain.layers
    ] == [
        ("dem_slope", "slope", 0, "rad"),
        ("dem_mrvbf", "mrvbf", 0, "1"),
        ("dem_slope_14m", "slope", 0.5, "rad"),
        ("dem_slope_20m", "slope", 1, "rad"),
    ]


def test_levels_of_a_fine_grid_keep_distinct_names(tmp_path):
    grid = dems.grid_of(Z, 0.5)
    path = dems.write(tmp_path / "dem.tif", Z, grid)
    terrain = dems.plan(path, grid, tmp_path, attributes=("twi",), octaves=1)
    assert [layer.name for layer in terrain.layers] == ["dem_twi", "dem_twi_71cm", "dem_twi_100cm"]


@pytest.mark.parametrize(("reach", "octaves"), [(None, 3), (1e6, 3), (45, 2), (5, 0), (np.nan, 3)])
def test_automatic_octaves_follow_the_range_and_the_extent(dem, tmp_path, reach, octaves):
    assert dems.plan(dem, GRID, tmp_path, reach).layers[-1].octave == octaves


def test_every_level_of_a_plane_has_its_slope(tmp_path):
    y, x = np.indices((200, 200)) * 10.0
    found = dems.derive(tmp_path, 0.3 * x + 0.4 * y, octaves=3)
    for size in ("", "_14m", "_20m", "_28m", "_40m", "_57m", "_80m"):
        centre = {a: found[a + size][80:120, 80:120] for a in ("slope", "sin_aspect", "cos_aspect")}
        assert_allclose(centre["slope"], np.arctan(0.5), atol=1e-4)
        assert_allclose(centre["sin_aspect"], -0.6, atol=1e-4)
        assert_allclose(centre["cos_aspect"], 0.8, atol=1e-4)


@pytest.mark.parametrize(
    "z",
    [
        np.zeros((1, 1)),
        np.arange(9.0)[None],
        np.arange(9.0)[:, None] - 4,
        np.full((20, 23), 7.3),
        np.where(np.eye(33), 5 + np.arange(33.0), np.nan),
    ],
    ids=["one cell", "one row", "one column through sea level", "level", "a diagonal spit"],
)
def test_every_valid_cell_has_every_layer(tmp_path, z):
    octaves = (max(z.shape) - 1).bit_length()
    for name, layer in dems.derive(tmp_path, z, attributes=tuple(UNITS), octaves=octaves).items():
        assert_array_equal(np.isfinite(layer), ~np.isnan(z), err_msg=name)


def test_any_window_and_any_cells_give_the_same_values(dem, tmp_path):
    grid = GRID.crop(Window(10, -5, 70, 60))
    terrain = pickle.loads(pickle.dumps(dems.plan(dem, grid, tmp_path, tile=32)))
    whole = np.array(list(dems.layers(terrain, grid.window, Threads()).values()))
    names = [layer.name for layer in terrain.layers]
    for window in (Window(13, 2, 9, 31), Window(50, 59, 20, 1), Window(65, 0, 3, 3)):
        assert_array_equal(terrain.read(window, names[::-5]), whole[::-5][:, *window.slices])
    rows, cols = np.random.default_rng(0).integers(0, [[70], [60]], (2, 300))
    assert 0 < np.isnan(whole[0, rows, cols]).sum() < 150
    assert_array_equal(terrain.at(rows, cols), whole[:, rows, cols])
    assert np.isnan(terrain.at(np.array([69]), np.array([0]))).all()


def test_a_part_of_the_dem_is_mapped_as_in_the_whole(dem, tmp_path):
    window = Window(20, 30, 15, 25)
    whole = dems.layers(dems.plan(dem, GRID, tmp_path), window)
    grid = GRID.crop(window)
    part = dems.layers(dems.plan(dem, grid, tmp_path), grid.window)
    assert_array_equal(list(part.values()), list(whole.values()))
    near = dems.plan(dem, grid, tmp_path, margin=20)
    assert near.analysed == grid.window.grow(2)
    assert_array_equal(dems.layers(near, grid.window)["slope"], whole["slope"])


def test_a_large_dem_is_analysed_only_around_the_map():
    grid = replace(GRID, height=3000, width=3000)
    assert extent.analysed(grid, (), TerrainSettings()) == grid.window.grow(1500)
    around = extent.search_bounds(GRID, TerrainSettings(margin=100))
    assert around == GRID.crop(GRID.window.grow(10)).bounds


def test_voids_and_edges_are_filled_before_deriving(dem, tmp_path):
    grid = GRID.crop(GRID.window.grow(3))
    found = dems.layers(dems.plan(dem, grid, tmp_path, fill=100, octaves=1), grid.window)
    assert np.isfinite(list(found.values()))[:, :, 3:].all()


def test_attributes_of_the_finer_source_are_averaged(dem, tmp_path):
    attributes = ("elevation", "slope", "twi", "valley_depth")
    fine = dems.layers(dems.plan(dem, GRID, tmp_path, attributes=attributes), GRID.window)
    grid = replace(GRID, dx=50.0, dy=50.0, height=14, width=18)
    settings = {"attributes": attributes, "octaves": 1, "tile": 16}
    found = dems.layers(
        dems.plan(dem, grid, tmp_path, resolution="source", **settings), grid.window
    )
    for name in attributes:
        assert_allclose(found[name], fine[name].reshape(14, 5, 18, 5).mean((1, 3)), rtol=1e-5)
    coarse = dems.layers(dems.plan(dem, grid, tmp_path, **settings), grid.window)
    assert np.nanmean(found["slope"]) > 1.1 * np.nanmean(coarse["slope"])
    assert_allclose(found["slope_100m"], coarse["slope_100m"], atol=1e-5)


def test_a_dem_in_degrees_is_derived_in_metres_at_its_own_cell_size(tmp_path):
    degrees = Grid("EPSG:4326", 14.9, 60.05, 1 / 1200, 1 / 1200, 120, 240)
    places = np.meshgrid(degrees.x(np.arange(240)), degrees.y(np.arange(120)))
    x, y = reproject(*places, degrees.crs, GRID.crs)
    path = dems.write(tmp_path / "dem.tif", 0.03 * (x - x.min()) + 0.04 * (y - y.min()), degrees)
    grid = Grid(GRID.crs, 498_000, 6_653_000, 200, 200, 15, 20)
    terrain = dems.plan(path, grid, tmp_path, resolution="source", octaves=0)
    assert terrain.cubes[0].grid.dx == pytest.approx(200 / 3)  # the pixels are 46 by 93 m
    assert_allclose(np.tan(dems.layers(terrain, grid.window)["slope"]), 0.05, rtol=0.01)


def test_cubes_hold_all_that_is_stored_in_twice_the_room_of_the_base(tmp_path):
    z = dems.hills((256, 256))
    path, sizes = dems.write(tmp_path / "dem.tif", z), {}
    for octaves in (0, 5):
        cache = tmp_path / str(octaves)
        terrain = dems.plan(path, dems.grid_of(z), cache, octaves=octaves, tile=128)
        dems.layers(terrain, Window(0, 0, 1, 1))
        assert set(cache.glob("*/*")) == {Path(cube.folder.url) for cube in terrain.cubes}
        sizes[octaves] = sum(file.stat().st_size for file in cache.rglob("c.*"))
    assert 1.9 < sizes[5] / sizes[0] < 2.5


def test_a_lost_chunk_fails_and_is_then_recomputed_alone(dem, tmp_path):
    terrain = dems.plan(dem, GRID, tmp_path, attributes=("flow_accumulation",), octaves=0, tile=32)
    before = dems.layers(terrain, GRID.window)
    terrain.cubes[-1].folder.remove("c.0.1.1")
    with pytest.raises(LostResultError):
        dems.layers(terrain, GRID.window)
    after = dems.layers(terrain, GRID.window, dems.Counting(limit=1))
    assert_array_equal(after["flow_accumulation"], before["flow_accumulation"])


def test_terrain_in_object_storage(dem, tmp_path, bucket):
    local, remote = (
        dems.layers(dems.plan(dem, GRID, cache, octaves=1, tile=50), GRID.window)
        for cache in (tmp_path, bucket)
    )
    assert_array_equal(list(remote.values()), list(local.values()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"octaves": 8}, "at most 7"),
        (
            {"attributes": ("valley_depth", "mrvbf"), "whole_cells": 6000},
            "6,300 cells, but valley_depth can",
        ),
        ({"attributes": ("slop",)}, "Did you mean 'slope'"),
        ({"attributes": ()}, "one or more"),
        ({"octaves": -1}, "0 or more"),
        ({"wind_towards": 100}, "45"),
        ({"resolution": 0}, "cell size"),
        ({"resolution": 0.01}, "finer than"),
    ],
)
def test_refusals(dem, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        dems.plan(dem, GRID, tmp_path, **settings)


def test_the_job_section_passes_on_its_keys_and_the_range(dem, tmp_path):
    table = {"kind": "terrain", "source": str(dem), "attributes": "twi", "intermediate": 0}
    section = TerrainSection.model_validate(table)
    assert section.settings() == TerrainSettings(attributes=("twi",), intermediate=0)
    planning = Planning(Workspace(Tiling(GRID, 64), Folder(str(tmp_path))), lambda: 25.0)
    assert [layer.name for layer in section.plan("z", planning).layers] == ["z_twi", "z_twi_20m"]
    with pytest.raises(ValidationError, match="Did you mean 'twi'"):
        TerrainSection.model_validate(table | {"attributes": ["TWI"]})


def test_a_catalogue_is_searched_beyond_the_map(dem, tmp_path):
    scenes = []
    for n, half in enumerate((Window(0, 0, 70, 45), Window(0, 45, 70, 45))):
        path = dems.write(tmp_path / f"{n}.tif", Z[half.slices], GRID.crop(half))
        scenes.append(items.item(str(n), "2021-04-22", {"data": str(path)}, GRID.crop(half)))
    stac = {"url": items.save(tmp_path / "items.json", scenes), "asset": "data"}
    section = TerrainSection.model_validate({"kind": "terrain", "stac": stac, "octaves": 1})
    window = Window(10, 5, 40, 25)
    grid = GRID.crop(window)
    workspace = Workspace(Tiling(grid, 64), Folder(str(tmp_path)))
    found = dems.layers(section.plan("dem", Planning(workspace, lambda: None)), grid.window)
    expected = dems.layers(dems.plan(dem, GRID, tmp_path, octaves=1), window)
    assert_array_equal(list(found.values()), list(expected.values()))


def test_the_default_margin_is_bounded_by_the_pixels_of_a_fine_dem(tmp_path):
    side, path = 70_000, tmp_path / "dem.vrt"
    path.write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{GRID.crs}</SRS>'
        "<GeoTransform>-550000, 30, 0, 6050000, 0, -30</GeoTransform>"
        '<VRTRasterBand dataType="Float32" band="1"/></VRTDataset>'
    )

    def cells(size, **settings):
        return dems.plan(path, replace(GRID, dx=size, dy=size), tmp_path, **settings).analysed.size

    assert cells(1000) * (1000 / 30) ** 2 == pytest.approx(1 << 27, rel=0.02)
    assert cells(1000, margin=900_000) > 3e6
    assert cells(30) == cells(150) == extent.analysed(GRID, (), TerrainSettings()).size
