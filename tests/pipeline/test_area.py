import json

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from dask.callbacks import Callback
from numpy.testing import assert_array_equal
from pyproj import Transformer

import cloudmap
from cloudmap.demo.landscape import Landscape
from tests.jobs import load, maps
from tests.rasters import write

TRUTH = Landscape.generate(70, 90)
TRIANGLE = shapely.Polygon([(500_000, 5_300_000), (502_690, 5_300_000), (500_000, 5_297_910)])
LAKE = shapely.Point(500_500, 5_299_500).buffer(200)


def geojson(path, shape):
    degrees = shapely.transform(
        shape, Transformer.from_crs(32633, 4326, always_xy=True).transform, interleaved=False
    )
    path.write_text(
        json.dumps({"type": "Feature", "properties": {}, "geometry": degrees.__geo_interface__})
    )
    return str(path)


@pytest.fixture
def settings(job_file):
    masks = [
        geojson(job_file.parent / "lake.geojson", LAKE),
        {"source": str(job_file.parent / "geology.tif"), "exclude": [3]},
    ]
    return {
        "grid__area": geojson(job_file.parent / "area.geojson", TRIANGLE.segmentize(50)),
        "grid__mask": masks,
        "grid__tile": 16,
    }


def inside():
    x, y = np.meshgrid(TRUTH.grid.x(np.arange(90)), TRUTH.grid.y(np.arange(70)))
    return shapely.contains_xy(TRIANGLE - LAKE, x, y) & (TRUTH.rock != 3)


def test_only_the_area_less_its_masks_is_mapped_and_other_tiles_cost_nothing(
    run, job_file, settings
):
    done = run(job_file, cluster__workers=2, **settings)
    assert_array_equal(np.isfinite(maps(done)["ph_0-15cm_mean"]), inside())
    assert_array_equal(np.isfinite(cloudmap.open(done).ph_mean[0]), inside())
    assert done.stages["predict"]["tasks"] <= 20 < 5 * 6
    ledger = pd.read_csv(f"{done.run}/samples.csv")
    assert_array_equal(
        ledger.reason != "outside the mapped area", inside()[TRUTH.grid.cells(ledger.x, ledger.y)]
    )


def test_covariates_are_lazy_and_end_at_the_area(job_file, settings):
    with Callback(pretask=lambda *_: pytest.fail("computed early")):
        layers = cloudmap.covariates(load(job_file, **settings))
    assert not (job_file.parent / "output").exists()
    assert (layers.rio.crs.to_epsg(), layers.rio.transform(), layers.ndvi.chunks[0][0]) == (
        32633,
        TRUTH.grid.transform,
        16,
    )
    assert_array_equal(layers.dem_elevation, np.where(inside(), TRUTH.elevation, np.nan))


def test_a_job_without_samples_exports_its_covariates(run, job_file, tmp_path):
    settings = {"samples": None, "properties": {}}
    job = cloudmap.Job.load(job_file, settings)
    with pytest.raises(cloudmap.InputError, match="--until derive"):
        cloudmap.run(job)
    run(job_file, until="derive", export=tmp_path / "layers", **settings)
    layers = cloudmap.covariates(load(job_file, **settings))
    assert {path.stem for path in (tmp_path / "layers").iterdir()} == set(layers)
    for name in ("ndvi", "dem_slope", list(layers)[-3]):
        with rasterio.open(tmp_path / f"layers/{name}.tif") as cog:
            assert_array_equal(cog.read(1), layers[name])


def test_an_export_replaces_only_its_own_files(run, job_file, tmp_path):
    original = job_file.with_name("ndvi.tif").read_bytes()
    for _ in range(2):
        run(job_file, until="derive", export=tmp_path / "layers")
    (tmp_path / "ndvi.tif").write_text("mine")
    own = {"covariates__ndvi__source": tmp_path / "layers/ndvi.tif"}
    for folder, settings in ((job_file.parent, {}), (tmp_path, {}), (tmp_path / "layers", own)):
        with pytest.raises(cloudmap.InputError, match="is not replaced"):
            run(job_file, until="derive", export=folder, **settings)
    assert job_file.with_name("ndvi.tif").read_bytes() == original


def test_a_mask_may_be_empty_but_may_not_list_its_nodata(job_file):
    water = write(job_file.with_name("water.tif"), np.zeros((70, 90), np.uint8), nodata=0)
    assert (
        cloudmap.covariates(load(job_file, grid__mask={"source": water, "exclude": [1]}))
        .ndvi.notnull()
        .all()
    )
    with pytest.raises(cloudmap.InputError, match=r"0 is the nodata.*in keep"):
        cloudmap.check(load(job_file, grid__mask={"source": water, "exclude": [0]}))


def test_the_model_trains_on_the_public_covariates(finished):
    path = finished[0]
    layers = cloudmap.covariates(
        load(path, samples__depths=[[0, 5], [5, 15]], grid__tile=32)
    ).compute()
    tables = (np.load(file) for file in (path.parent / "output/cache/fit").glob("*.npz"))
    X = next(table["X"] for table in tables if "X" in table)
    assert_array_equal(
        X[:, :-2], layers.to_array().values[:, *TRUTH.grid.cells(X[:, -2], X[:, -1])].T
    )


def test_principal_components_follow_the_area_and_not_the_tiles(job_file, settings):
    rng = np.random.default_rng(0)
    write(
        job_file.with_name("series.tif"),
        np.float32(
            rng.normal(size=(4, 1, 1)) * TRUTH.elevation + 50 * rng.normal(size=(4, 70, 90))
        ),
    )
    dates = [f"2020-0{month}-01" for month in (1, 3, 5, 7)]
    series = {
        "kind": "series",
        "source": str(job_file.with_name("series.tif")),
        "dates": dates,
        "components": 2,
    }
    first, second = (
        cloudmap.covariates(
            load(job_file, **settings | {"grid__tile": tile}, covariates__s=series)
        ).s_pc1
        for tile in (16, 128)
    )
    assert float(first.mean()) == pytest.approx(0, abs=0.01)
    np.testing.assert_allclose(first, second, atol=0.01)
