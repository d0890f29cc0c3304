import datetime
import pickle
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from cloudmap.covariates import components
from cloudmap.covariates.covariate import Workspace
from cloudmap.errors import InputError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.job.source import Planning
from cloudmap.sources.reader import Reader
from cloudmap.store.folder import Folder
from tests import web
from tests.covariates.scenery import (
    GRID,
    SECTIONS,
    Counting,
    assert_same,
    derive,
    grid_of,
    layers,
    plan,
    write,
)
from tests.memory import peaks
from tests.series import modis

DATES = pd.date_range("2021-01-01", periods=12, freq="45D")
FIT = ("mean", "trend", "cos1", "sin1", "variance")
VALUES = np.random.default_rng(0).integers(1000, 6000, (12, 24, 30), dtype=np.int16)
SINOP = Grid("EPSG:32721", 645_000, 8_727_000, 400, 400, 90, 140)


def series(**keys):
    return {"kind": "series", **keys}


def assert_fits(found, values, dates=DATES, own=None):
    expected = modis.least_squares(modis.days(dates), values, 1, True, own)
    np.testing.assert_allclose([found[name] for name in FIT], expected, rtol=2e-6, atol=2e-6)


def test_real_modis_equals_least_squares_and_scikit_learn(data, tmp_path):
    folder = data / "data/modis-mato-grosso"
    table = series(
        source=folder / "ndvi.tif", day=str(folder / "doy.tif"), harmonics=1, components=3
    )
    found = derive(table, tmp_path, grid_of(folder / "ndvi.tif"), tile=30)
    dates, ndvi = modis.load(data, "ndvi")
    assert_fits(found, ndvi, dates, modis.own_days(dates, modis.load(data, "doy")[1]))
    scores = PCA(3, svd_solver="full").fit_transform(modis.interpolated(modis.days(dates), ndvi))
    np.testing.assert_allclose([found[f"pc{k}"].ravel() for k in (1, 2, 3)], scores.T, atol=2e-6)


def test_ndvi_from_real_bands_gives_the_fit_of_nasas_ndvi(data, tmp_path):
    folder = data / "data/modis-mato-grosso"
    grid, bands = grid_of(folder / "red.tif"), {b: str(folder / f"{b}.tif") for b in ("red", "nir")}
    own = derive(series(index="ndvi", period="2008/2010", **bands), tmp_path, grid)
    nasa = derive(series(source=folder / "ndvi.tif", period="2008/2010"), tmp_path, grid)
    np.testing.assert_allclose(list(own.values()), list(nasa.values()), atol=1e-3)


def test_tiles_and_spooling_change_nothing_after_a_warp(data, tmp_path, monkeypatch):
    source = data / "data/modis-sinop/ndvi.tif"
    table = series(source=source, valid_range=[-2000, 10000], harmonics=2, components=2, fill=800)
    whole = derive(table, tmp_path, SINOP, tile=256)
    monkeypatch.setattr(components, "HELD_BYTES", 40_000)
    tiled = derive(table, tmp_path, SINOP, tile=53)
    scores = [[found.pop(name) for name in ("pc1", "pc2")] for found in (whole, tiled)]
    assert_same(whole, tiled)
    np.testing.assert_allclose(*scores, atol=1e-7)


@pytest.mark.parametrize("tile", [8, 64])
def test_components_are_fitted_on_the_areas_cells_only(tmp_path, tile):
    inside = np.zeros((24, 30), bool)
    inside[:11, :13] = True
    whole = Tiling(GRID, tile)
    tiling = whole.keeping(inside[::tile, ::tile])
    planning = Planning(Workspace(tiling, Folder(str(tmp_path))), lambda: None)
    outline = write(tmp_path / "area.tif", np.where(inside, 1, np.nan))
    area = SECTIONS.validate_python({"source": outline}).plan("area", planning)
    source = write(tmp_path / "a.tif", VALUES, descriptions=DATES.date)
    section = SECTIONS.validate_python(series(source=source, components=1))
    covariate = section.plan("c", replace(planning, area=area))
    assert b"area.tif" not in pickle.dumps(covariate)
    layers(area)
    found = layers(covariate)
    expected = PCA(1, svd_solver="full").fit_transform(VALUES[:, inside].T.astype(float))
    assert list(found) == ["pc1"]
    np.testing.assert_allclose(found["pc1"][inside], expected[:, 0], atol=1e-3)


def test_tasks_follow_tiles_and_an_edit_redoes_only_its_part(tmp_path):
    table = series(source=write(tmp_path / "a.tif", VALUES, descriptions=DATES.date), harmonics=1)

    def tasks(**edits):
        engine, covariate = Counting(), plan(table | edits, tmp_path, tile=16)
        layers(covariate, engine=engine)
        return engine.labels, covariate

    assert tasks()[0] == ["ingest"] * 4 + ["derive"] * 4
    assert tasks()[0] == []
    labels, covariate = tasks(components=2)
    assert labels == ["derive"] * 8
    assert tasks(components=2)[0] == []
    assert {path.name for path in tmp_path.glob("cache/*/*")} == {c.key for c in covariate.cubes}


@pytest.mark.parametrize("name", ["MOD13Q1.A%Y%j.h18v03.061.2022034232400.tif", "%Y/%m/%d/B04.tif"])
def test_tiles_of_one_date_are_mosaicked_with_dates_from_their_paths(tmp_path, name):
    for side, window in {"west": Window(0, 0, 24, 17), "east": Window(0, 17, 24, 13)}.items():
        for date, image in zip(DATES, VALUES, strict=True):
            write(
                tmp_path / "in" / side / date.strftime(name),
                image[window.slices],
                GRID.crop(window),
            )
    assert_fits(derive(series(source=f"{tmp_path}/in/**/*.tif"), tmp_path, tile=16), VALUES)


def test_dates_come_from_the_job_a_file_or_a_format(tmp_path):
    source = write(tmp_path / "a.tif", VALUES[::-1])
    with pytest.raises(InputError, match=r"Band 1 of .*a\.tif has no date"):
        plan(series(source=source), tmp_path)
    with pytest.raises(InputError, match="12 images, but dates lists 11"):
        plan(series(source=source, dates=list(DATES.date[1:])), tmp_path)
    pd.DataFrame({"date": DATES[::-1]}).to_csv(tmp_path / "dates.csv")
    named = write(tmp_path / "b.tif", VALUES, descriptions=DATES.strftime("on %d.%m.%Y"))
    for table in (
        series(source=source, dates=list(DATES.date[::-1])),
        series(source=source, dates=str(tmp_path / "dates.csv")),
        series(source=named, date_format="%d.%m.%Y"),
    ):
        assert_fits(derive(table, tmp_path), VALUES)


def test_a_rolling_period_ends_today(tmp_path):
    today = datetime.datetime.now(datetime.UTC).date()
    dates = [today - datetime.timedelta(50 * step - 25) for step in range(12)]
    source = write(tmp_path / "a.tif", VALUES, descriptions=dates)
    assert plan(series(source=source, period="last 1 year"), tmp_path).dates == dates[7:0:-1]
    with pytest.raises(InputError, match="no date in the period 1999-01-01/1999-12-31"):
        plan(series(source=source, period=1999), tmp_path)


@pytest.mark.parametrize("mask_cell", [10, 20])
def test_clouds_are_masked_before_pixels_are_averaged(tmp_path, mask_cell):
    random, step = np.random.default_rng(1), mask_cell // 10
    fine = Grid(GRID.crs, GRID.left, GRID.top, 10, 10, 48, 60)
    coarse = Grid(GRID.crs, GRID.left, GRID.top, 40, 40, 12, 15)
    mask_grid = Grid(GRID.crs, GRID.left, GRID.top, mask_cell, mask_cell, 48 // step, 60 // step)
    codes = random.choice(np.uint8([4, 9]), (12, *mask_grid.window.shape), p=[0.7, 0.3])
    cloudy = (codes == 9).repeat(step, 1).repeat(step, 2)
    clear = random.random((12, 48, 60), np.float32)
    table = series(
        source=write(tmp_path / "a.tif", np.where(cloudy, 100, clear), fine, DATES.date),
        mask={"source": write(tmp_path / "qa.tif", codes, mask_grid), "drop": 9},
    )
    means = np.ma.masked_array(clear, cloudy).reshape(12, 12, 4, 15, 4).mean(axis=(2, 4))
    assert_fits(derive(table, tmp_path, coarse, tile=8), means.filled(np.nan))


def test_bands_and_quality_bits_of_one_file_give_evi(tmp_path):
    red, nir, blue = VALUES // 10, VALUES[::-1], VALUES // 20
    flags = np.zeros_like(red)
    flags[3, :5] = 0b101
    for date, *bands in zip(DATES, blue, red, nir, flags, strict=True):
        write(tmp_path / f"s_{date:%Y%m%d}.tif", bands, descriptions=["B2", "B4", "B8", "QA"])
    bands = {"red": {"band": "B4"}, "nir": {"band": 3}, "blue": {"band": 1}}
    table = series(source=f"{tmp_path}/s_*.tif", index="evi", **bands)
    with pytest.raises(InputError, match="EVI needs reflectance"):
        derive(table, tmp_path)
    found = derive(table | {"scale": 1e-4, "mask": {"band": "QA", "bits": {"2": 0}}}, tmp_path)
    expected = 2.5 * (nir - red) / (nir + 6.0 * red - 7.5 * blue + 10_000)
    assert_fits(found, np.where(flags, np.nan, expected))


def test_phase_is_a_layer_only_on_request(tmp_path):
    table = series(source=write(tmp_path / "a.tif", VALUES, descriptions=DATES.date), unit="K")
    assert [layer.attribute for layer in plan(table, tmp_path).layers] == [
        *FIT[:4],
        "amplitude1",
        FIT[4],
    ]
    chosen = plan(table | {"attributes": ["phase", "trend"]}, tmp_path).layers
    assert [(layer.name, layer.unit) for layer in chosen] == [
        ("c_trend", "K/year"),
        ("c_phase1", "rad"),
    ]


def test_faults_are_named(tmp_path):
    table = series(source=write(tmp_path / "a.tif", VALUES, descriptions=DATES.date))
    short = write(tmp_path / "qa.tif", VALUES[1:] * 0, descriptions=DATES.date[1:])
    sparse = write(
        tmp_path / "sparse.tif", VALUES * (np.arange(12) < 4)[:, None, None].astype("i2")
    )
    elsewhere = write(tmp_path / "far.tif", VALUES * 0, replace(GRID, crs="EPSG:25832"))
    for edit, message in [
        ({"harmonics": 5}, "12 dates over 495 days, which cannot determine 5"),
        ({"components": 13}, "Ask for 1 to 12"),
        ({"mask": {"source": short, "keep": 0}}, "has nothing for .* on 2021-01-01"),
        ({"mask": short}, "does not say which codes are good"),
        ({"mask": {"source": elsewhere, "keep": 0}}, "another coordinate system"),
        ({"mask": {"source": sparse, "drop": 0}}, "no cell whose valid dates determine"),
        ({"valid_range": [0, 1]}, "no valid cell on the grid"),
        ({"day": sparse}, "no valid day of observation"),
        ({"index": "ndvi"}, "red needs a source"),
        ({"attributes": "amplitde"}, "Did you mean 'amplitude'"),
    ]:
        with pytest.raises(ValueError, match=message):
            derive(table | edit, tmp_path)


def test_a_fit_that_would_not_fit_in_memory_is_refused(tmp_path):
    table = series(source=write(tmp_path / "a.tif", VALUES, descriptions=DATES.date))
    with pytest.raises(InputError, match=r"Set grid\.tile to 1\d{3} or less"):
        plan(table, tmp_path, replace(GRID, height=8192, width=8192), tile=8192)


def test_numbered_files_meet_their_dates_and_masks_in_the_order_of_their_numbers(tmp_path):
    cloudy = np.zeros(VALUES.shape, np.uint8)
    cloudy[9] = 1
    for number, (date, image, cloud) in enumerate(zip(DATES, VALUES, cloudy, strict=True), 1):
        write(tmp_path / f"ndvi_{number}.tif", image)
        write(tmp_path / f"cloud_{number}.tif", cloud)
        write(tmp_path / f"plot #1/{date:%Y%m%d}.tif", image)
    listed = series(source=tmp_path / "ndvi_*.tif", dates=list(DATES.date))
    assert_fits(derive(listed, tmp_path), VALUES)
    mask = {"source": tmp_path / "cloud_*.tif", "keep": 0}
    named = series(source=tmp_path / "plot #1/*.tif", mask=mask)
    assert_fits(derive(named, tmp_path), np.where(cloudy, np.nan, VALUES))


class Sending:
    def map(self, label, task, items):
        raise InterruptedError(f"after {sum(1 for _ in items)} tiles")


def send_tile_by_tile(covariate):
    with (
        mock.patch("cloudmap.covariates.ingest.MOST_TILES", 1),
        pytest.raises(InterruptedError, match="after 180 tiles"),
    ):
        covariate.ingest(Sending())


def test_the_client_does_not_hold_every_date_of_every_tile(tmp_path):
    days = pd.date_range("2021-01-01", periods=200, freq="4D").date
    source = write(tmp_path / "a.tif", np.ones((200, 24, 30), np.uint8), descriptions=days)
    (peak,) = peaks(partial(send_tile_by_tile, plan(series(source=source), tmp_path, tile=2)))
    assert peak < 30 * 200 * 180


@pytest.mark.parametrize(("one_mask_file", "readers"), [(False, 1 + len(DATES)), (True, 1)])
def test_remote_dates_are_read_side_by_side_unless_they_share_a_file(
    tmp_path, one_mask_file, readers
):
    clouds = np.random.default_rng(1).integers(0, 6, VALUES.shape, dtype=np.uint8)
    write(tmp_path / "clouds.tif", clouds, descriptions=DATES.date)
    for date, values, cloud in zip(DATES.date, VALUES, clouds, strict=True):
        write(tmp_path / f"ndvi_{date}.tif", values)
        write(tmp_path / f"cloud_{date}.tif", cloud)
    shifted = replace(GRID, left=GRID.left + 7)

    def found(place, folder):
        each = {
            name: [f"{place}/{name}_{date}.tif" for date in DATES.date]
            for name in ("ndvi", "cloud")
        }
        mask = {"source": f"{place}/clouds.tif" if one_mask_file else each["cloud"], "drop": [0]}
        return derive(series(source=each["ndvi"], mask=mask), folder, shifted)

    expected = found(tmp_path, tmp_path / "local")
    with (
        web.serve(tmp_path) as url,
        mock.patch.object(
            Reader, "__enter__", autospec=True, side_effect=Reader.__enter__
        ) as entered,
    ):
        assert_same(expected, found(url, tmp_path / "remote"))
    assert len(entered.call_args_list) == readers
