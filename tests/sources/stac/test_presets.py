"""The presets on real items. The items are metadata only, so small files stand in for their pixels."""

import json

import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.projection import reproject
from tests.covariates.scenery import derive, grid_of, plan, write
from tests.covariates.test_series import assert_fits
from tests.series import modis
from tests.sources.stac.items import save


def real(data, pattern):
    (path,) = (data / "data/stac").glob(f"[gs]*/{pattern}*.json")
    return json.loads(path.read_text())


def read(tmp_path, item, pixels, stac=None, **table):
    """Derive a row of cells in the middle of an item, whose assets hold the given stored numbers."""
    west, south, east, north = item["bbox"]
    lon, lat = (west + east) / 2, (south + north) / 2
    crs = f"+proj=laea +lat_0={lat} +lon_0={lon} +datum=WGS84"
    grid = Grid(crs, 0, 0, 10, 10, 1, len(next(iter(pixels.values()))))
    for key, stored in pixels.items():
        item["assets"][key]["href"] = write(tmp_path / f"{key}.tif", stored, grid)
    table["stac"] = {"url": save(tmp_path / "item.json", item), **(stac or {})}
    return derive(table, tmp_path, grid)[""][0], plan(table, tmp_path, grid).layers[0]


STORED, SCL = np.uint16([2000, 0, 2000, 2000]), np.uint8([4, 4, 9, 3])


@pytest.mark.parametrize(
    ("baseline", "reflectance"), [("05.10", 0.1), ("04.00", 0.1), ("03.01", 0.2)]
)
def test_sentinel_2_without_raster_bands_follows_its_baseline(
    data, tmp_path, baseline, reflectance
):
    item = real(data, "planetary-computer_sentinel-2")
    item["properties"]["s2:processing_baseline"] = baseline
    found, _ = read(tmp_path, item, {"B04": STORED, "SCL": SCL}, {"asset": "red"})
    np.testing.assert_allclose(found, [reflectance, np.nan, np.nan, np.nan])


def test_sentinel_2_collection_1_gives_masked_ndvi(data, tmp_path):
    item, pixels = (
        real(data, "earth-search_sentinel-2-c1"),
        {"red": STORED, "nir": STORED * 2, "scl": SCL},
    )
    for keys, expected in [
        ({}, [0.5, np.nan, np.nan, np.nan]),
        ({"mask": False}, [0.5, np.nan, 0.5, 0.5]),
        ({"mask": {"drop": 9}}, [0.5, np.nan, np.nan, 0.5]),
    ]:
        np.testing.assert_allclose(
            read(tmp_path, item, pixels, index="ndvi", **keys)[0], expected, 1e-6
        )


@pytest.mark.parametrize("scene", ["S2A_13TDE", "S2B_20EPT"])
def test_an_offset_that_may_be_applied_already_is_left_to_the_user(data, tmp_path, scene):
    item, pixels = real(data, f"earth-search_sentinel-2-l2a_{scene}"), {"red": STORED, "scl": SCL}
    with pytest.raises(InputError, match=f"{scene}.* already applied.* set offset = 0"):
        read(tmp_path, item, pixels, {"asset": "red"})
    assert read(tmp_path, item, pixels, {"asset": "red"}, offset=0)[0][0] == pytest.approx(0.2)


def test_sentinel_2_without_a_baseline_is_refused(data, tmp_path):
    item = real(data, "planetary-computer_sentinel-2")
    del item["properties"]["s2:processing_baseline"]
    with pytest.raises(InputError, match="neither an offset nor its processing baseline"):
        read(tmp_path, item, {"B04": STORED, "SCL": SCL}, {"asset": "B04"})


@pytest.mark.parametrize("provider", ["earth-search", "planetary-computer"])
def test_copernicus_dem(data, tmp_path, provider):
    heights = {"data": np.float32([2800.5, 0, -32767])}
    found, layer = read(tmp_path, real(data, f"{provider}_cop-dem"), heights)
    np.testing.assert_array_equal(found, [2800.5, 0, np.nan])
    assert layer.unit == "m"


def test_worldcover(data, tmp_path):
    item = real(data, "ESA_WorldCover")
    found, layer = read(tmp_path, item, {"map": np.uint8([10, 0, 95])}, kind="categorical")
    np.testing.assert_array_equal(found, [10, np.nan, 95])
    del item["assets"]["map"]["classification:classes"]
    assert (
        read(tmp_path, item, {"map": np.uint8([10])}, kind="categorical")[1].legend == layer.legend
    )


def test_modis_knows_its_fill_scale_reliability_and_days(data, tmp_path):
    (dates, ndvi), (_, doy) = modis.load(data, "ndvi"), modis.load(data, "doy")
    grid, template = grid_of(data / "data/modis-mato-grosso/ndvi.tif"), real(data, "MOD13Q1")
    year = dates.year == 2009
    dates, ndvi, doy = dates[year], np.rint(ndvi[year] * 1e4), doy[year]
    ndvi[2, 0], ndvi[3, 1] = -3000, -2500
    reliability = np.random.default_rng(0).choice(
        np.int8([0, 1, 2, 3, -1]), ndvi.shape, p=[0.6, 0.25, 0.05, 0.05, 0.05]
    )
    lon, lat = reproject(
        np.array(grid.bounds[::2]), np.array(grid.bounds[1::2]), grid.crs, "EPSG:4326"
    )
    items = []
    for date, *images in zip(
        dates.date, ndvi.astype("i2"), reliability, doy.astype("i2"), strict=True
    ):
        one = json.loads(json.dumps(template)) | {
            "id": str(date),
            "bbox": [lon[0], lat[0], lon[1], lat[1]],
        }
        one["properties"] |= {
            "start_datetime": f"{date}T00:00:00Z",
            "end_datetime": "2010-01-03T00:00:00Z",
        }
        for name, image in zip(
            ("NDVI", "pixel_reliability", "composite_day_of_the_year"), images, strict=True
        ):
            href = write(tmp_path / f"{date}{name}.tif", image, grid, scales=[10_000])
            one["assets"][f"250m_16_days_{name}"]["href"] = href
        items.append(one)
    table = {
        "kind": "series",
        "stac": {"url": save(tmp_path / "items.json", items), "datetime": 2009},
    }
    good = np.isin(reliability, [0, 1]) & (ndvi >= -2000)
    expected = np.where(good, ndvi / 1e4, np.nan)
    assert_fits(derive(table, tmp_path, grid), expected, dates, modis.own_days(dates, doy))
