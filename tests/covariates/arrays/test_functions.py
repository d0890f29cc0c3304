"""The public functions: lazy, georeferenced, and equal to a job's layers however they are chunked."""

import contextlib
import pickle

import dask
import numpy as np
import pytest
import rioxarray
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import cloudmap
from cloudmap.covariates.arrays import blocks
from tests.covariates import test_polygons as polygons
from tests.covariates.scenery import GRID, derive, grid_of, write
from tests.covariates.test_climate import cru
from tests.covariates.test_series import DATES, SINOP, VALUES, assert_fits
from tests.sources.stac.items import item, save


@contextlib.contextmanager
def nothing_computed():
    def refuse(*_, **__):
        raise AssertionError("Dask was asked to compute")

    with dask.config.set(scheduler=refuse):
        yield


def opened(path, **chunks):
    """As users open files: stored numbers, with the coding in attributes."""
    array = rioxarray.open_rasterio(path, chunks=chunks or {"x": 13, "y": 11})
    if array.sizes["band"] in (1, 12) and "month" in str(array.attrs.get("long_name", "month")):
        return array.squeeze(drop=True)
    return array.rename(band="time").assign_coords(time=np.array(array.long_name, "datetime64[ns]"))


def assert_placed(result, like):
    assert result.chunks is not None
    assert result.dtype == np.float32
    assert result.rio.crs == like.rio.crs
    assert result.rio.transform().almost_equals(like.rio.transform(), 1e-6)


def test_harmonics_and_components_equal_a_jobs(data, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50_000)
    ndvi, doy = (str(data / f"data/modis-mato-grosso/{name}.tif") for name in ("ndvi", "doy"))
    table = {"kind": "series", "source": ndvi, "day": doy, "harmonics": 2, "components": 2}
    expected = derive(table, tmp_path, grid_of(ndvi))
    with nothing_computed():
        series = opened(ndvi, band=70, x=20)[::-1]
        fit = cloudmap.harmonics(series, 2, day_of_year=opened(doy, band=-1, y=15))
        scores = cloudmap.principal_components(series, 2)
        assert_placed(fit, series)
        assert_placed(scores, series)
    fit, scores = dask.compute(fit, scores)
    assert 1 > scores.explained[0] > scores.explained[1] > 0
    for name, values in expected.items():
        found = scores if name.startswith("pc") else fit
        np.testing.assert_allclose(found.sel(layer=name), values, atol=1e-7, err_msg=name)


def test_indices_and_masks_decode_their_inputs(tmp_path):
    def band(name, values, **profile):
        return opened(write(tmp_path / f"{name}.tif", values, descriptions=DATES.date, **profile))

    stored = VALUES // 10
    with nothing_computed():
        red, nir = (
            band(n, v, scales=[1e-4] * 12, nodata=100) for n, v in (("r", stored), ("n", VALUES))
        )
        flags = band("q", VALUES % 8)
        ndvi = cloudmap.mask_quality(cloudmap.ndvi(red, nir), flags, bits={"0-2": range(7)})
        evi, fit = cloudmap.evi(red, nir, red), cloudmap.harmonics(ndvi)
        ranged = cloudmap.decode(nir, scale=2, valid_range=(0, 3000))
        assert_placed(ndvi, red)
    r, n = np.where(stored == 100, np.nan, stored / 1e4), VALUES / 1e4
    np.testing.assert_allclose(evi, 2.5 * (n - r) / (n - 1.5 * r + 1), 1e-5)
    np.testing.assert_array_equal(ranged, np.where(VALUES > 3000, np.nan, VALUES * 2))
    assert_fits(
        fit.compute().to_dataset("layer"), np.where(VALUES % 8 == 7, np.nan, (n - r) / (n + r))
    )


def test_bioclim_equals_a_jobs(data, tmp_path):
    table = cru(data, "normals") | {"tmin": cru(data, "1991_2020_monthly")["tmin"]}
    with nothing_computed():
        inputs = [opened(table[name], band=-1, x=30) for name in ("tmin", "tmax", "precipitation")]
        found = cloudmap.bioclim(*inputs)
        assert_placed(found, inputs[0])
    expected = derive(table, tmp_path, grid_of(table["tmin"]))
    assert found.layer.values.tolist() == list(expected)
    np.testing.assert_array_equal(found, list(expected.values()))


@settings(max_examples=8)
@given(st.integers(4, 30), st.integers(4, 30), st.sampled_from([20, 100, 700]), st.booleans())
def test_filling_does_not_depend_on_chunks(tmp_path_factory, height, width, distance, classes):
    folder, values = tmp_path_factory.mktemp("gaps"), np.where(VALUES[0] > 1400, 0, VALUES[0])
    source = write(folder / "a.tif", values, nodata=0)
    with nothing_computed():
        array = opened(source, y=height, x=width)
        found = cloudmap.fill_gaps(array.expand_dims(run=2), distance, classes)
        assert_placed(found, array)
    table = {"kind": "categorical" if classes else "numeric", "source": source, "fill": distance}
    np.testing.assert_array_equal(found[1], derive(table, folder)[""])


def test_polygons_classes_and_coordinates(tmp_path):
    source = polygons.save(tmp_path / "a.gpkg", rock=["shale", "loess", "marl"])
    with nothing_computed():
        like = opened(write(tmp_path / "a.tif", VALUES[0]))
        rock = cloudmap.rasterize(source, "rock", like)
        grouped = cloudmap.reclassify(rock, {"hard": [3], "soft": [1, 2]})
        position = cloudmap.coordinates(like)
        for result in (rock, grouped, position):
            assert_placed(result, like)
    assert (rock.flag_labels, grouped.flag_labels) == (["loess", "marl", "shale"], ["hard", "soft"])
    np.testing.assert_array_equal(grouped, polygons.expected(1, 2, 2))
    np.testing.assert_array_equal(position, [polygons.X, polygons.Y])


def test_the_stack_has_none_of_stackstacs_traps(tmp_path):
    coding = {"bands": [{"raster:scale": 0.5, "nodata": int(VALUES[0, 0, 0])}]}
    items = [
        item(
            str(date),
            None,
            {"a": {"href": write(tmp_path / f"{date}.tif", image), **coding}},
            start_datetime=f"{date}T00:00:00Z",
        )
        for date, image in zip(DATES.date[:3], VALUES, strict=False)
    ]
    grid = {"crs": GRID.crs, "resolution": 20, "bounds": GRID.bounds, "tile": 16}
    with nothing_computed():
        stack = cloudmap.stack({"stac": {"url": save(tmp_path / "items.json", items)}}, grid)
        assert_placed(stack, opened(items[0]["assets"]["a"]["href"]))
    assert (stack.dims, stack.data.chunksize) == (("time", "y", "x"), (1, 16, 16))
    assert list(stack.time.values) == list(DATES[:3])
    expected = np.where(VALUES[:3] == VALUES[0, 0, 0], np.nan, VALUES[:3] / 2)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stack)), expected)
    (tmp_path / "2021-02-15.tif").unlink()
    with pytest.raises(cloudmap.InputError, match=r"2021-02-15\.tif"):
        stack.compute()


def test_stacks_take_a_grid_without_an_epsg_code_and_are_told_apart(data):
    source = data / "data/modis-sinop/ndvi.tif"
    like = opened(source, x=200, y=200)
    plain, doubled = dask.compute(
        *(cloudmap.stack({"source": source, "scale": s}, like) for s in (1, 2))
    )
    np.testing.assert_array_equal(plain, like.where(like != -3000))
    np.testing.assert_array_equal(doubled, 2 * plain)
    assert plain.rio.crs == like.rio.crs != SINOP.crs


def test_faults_are_named(tmp_path):
    series = opened(write(tmp_path / "a.tif", VALUES, descriptions=DATES.date))
    for call, message in [
        (lambda: cloudmap.harmonics(series.drop_vars("time")), "a date for each image"),
        (lambda: cloudmap.harmonics(series.expand_dims("band")), "select or squeeze"),
        (lambda: cloudmap.ndvi(series, series[:, 1:]), "differ in their cells"),
        (lambda: cloudmap.principal_components(series, 13), "Ask for 1 to 12"),
        (lambda: cloudmap.bioclim(precipitation=series[:5].drop_vars("time")), "twelve months"),
        (
            lambda: cloudmap.fill_gaps(xr.DataArray(VALUES[0], dims=("y", "x")), 20),
            "no place on Earth",
        ),
        (lambda: cloudmap.coordinates(series.isel(x=[0, 1, 5])), "regular grid"),
        (lambda: cloudmap.stack({"sorce": "a.tif"}, series), "Did you mean 'source'"),
    ]:
        with nothing_computed(), pytest.raises(cloudmap.InputError, match=message):
            call()


@pytest.mark.filterwarnings("ignore:Scales differ")
def test_bands_keep_their_own_scales(tmp_path):
    bands = rioxarray.open_rasterio(write(tmp_path / "a.tif", VALUES[:3], scales=[0.5, 0.5, 2]))
    np.testing.assert_array_equal(cloudmap.decode(bands[:2]), VALUES[:2] / 2)
    np.testing.assert_array_equal(cloudmap.decode(bands.sel(band=3)), VALUES[2] * 2)
    np.testing.assert_array_equal(cloudmap.decode(bands, scale=1), VALUES[:3])
    with pytest.raises(cloudmap.InputError, match="differ in their scales"):
        cloudmap.decode(bands.rename(band="time"))


def test_the_low_bits_of_a_long_quality_code_are_not_rounded_away():
    values = xr.DataArray(np.ones((1, 2)), dims=("y", "x"))
    quality = values.copy(data=np.array([[2**30, 2**30 + 3]], np.uint32))
    with pytest.raises(cloudmap.InputError, match="holds the code 1073741827"):
        cloudmap.mask_quality(values, quality, bits={"0-1": [0]}).compute()
    masked = cloudmap.mask_quality(values, quality & 0xFFFFFF, bits={"0-1": [0]})
    np.testing.assert_array_equal(masked, [[1, np.nan]])


def test_one_code_or_an_array_may_stand_for_a_list():
    codes = xr.DataArray([[0, 1, 2]], dims=("y", "x"))
    for rule in ({"drop": 2}, {"keep": np.arange(2)}, {"bits": {"1": 0}}):
        np.testing.assert_array_equal(cloudmap.mask_quality(codes, codes, **rule), [[0, 1, np.nan]])
    np.testing.assert_array_equal(cloudmap.reclassify(codes, {"a": 2, "b": range(2)}), [[2, 2, 1]])
