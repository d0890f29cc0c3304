from dataclasses import replace

import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.grid import Grid, Window
from tests.covariates.scenery import GRID, assert_same, derive, plan, write
from tests.covariates.test_series import DATES, VALUES, assert_fits
from tests.sources.stac.items import item, save

STORED = VALUES[0].copy()
STORED[0, :2] = -9999, -1


@pytest.mark.parametrize(
    ("asset", "job", "scale", "offset"),
    [
        ({}, {}, 0.5, 0),
        ({"raster:bands": [{"scale": 2, "offset": 1}]}, {}, 2, 1),
        ({"bands": [{"raster:scale": 3}], "raster:offset": 4, "raster:scale": 9}, {}, 3, 4),
        ({"raster:bands": [{"scale": 2, "offset": 1}]}, {"scale": 5}, 5, 1),
        ({"raster:bands": [{"scale": 2, "offset": 1}]}, {"kind": "categorical"}, 1, 0),
    ],
)
def test_coding_comes_from_the_job_then_the_item_then_the_file(tmp_path, asset, job, scale, offset):
    write(tmp_path / "a.tif", STORED, scales=[0.5], nodata=-1)
    described = item("one", "2021-01-01", {"a": {"href": "./a.tif", "nodata": -9999, **asset}})
    found = derive({"stac": {"url": save(tmp_path / "one.json", described)}, **job}, tmp_path)
    np.testing.assert_array_equal(found[""], np.where(STORED < 0, np.nan, STORED * scale + offset))


def test_a_band_is_chosen_by_name_and_the_header_outranks_the_item(tmp_path):
    bands = [{"name": "b1"}, {"eo:common_name": "nir", "raster:scale": 2, "unit": "K"}]
    asset = {"href": write(tmp_path / "a.tif", VALUES[:2]), "bands": bands}
    wrong = {"proj:code": GRID.crs, "proj:shape": [4, 4], "proj:transform": [1, 0, 0, 0, -1, 0]}
    stac = {"url": save(tmp_path / "one.json", item("one", "2021-01-01", {"a": asset}, **wrong))}
    np.testing.assert_array_equal(
        derive({"stac": stac, "band": "nir"}, tmp_path, tile=8)[""], VALUES[1] * 2
    )
    assert plan({"stac": stac, "band": 2}, tmp_path).layers[0].unit == "K"
    with pytest.raises(InputError, match="lists 2 bands, and the job names none"):
        plan({"stac": stac}, tmp_path)


def test_an_offset_that_changes_mid_series_leaves_the_harmonics_unchanged(tmp_path):
    items = []
    for number, (date, image) in enumerate(zip(DATES.date, VALUES, strict=True)):
        added = 1000 * (number >= 5)
        href = write(tmp_path / f"{number}.tif", image + added)
        coding = {"href": href, "raster:bands": [{"scale": 1e-4, "offset": -added / 1e4}]}
        items.append(item(str(number), date, {"a": coding}))
    table = {"kind": "series", "stac": {"url": save(tmp_path / "items.json", items)}}
    assert_fits(derive(table, tmp_path), VALUES / 1e4)


def test_overlapping_items_in_two_zones_give_one_map_in_any_tiling(tmp_path):
    other = Grid("EPSG:32631", 925_100, 5_617_300, 20, 20, 40, 40)
    grids = [GRID.crop(Window(0, 0, 24, 6)), other, GRID]
    items = [
        item(
            str(n),
            f"2021-01-0{9 - n}",
            {"a": write(tmp_path / f"{n}.tif", np.full(g.window.shape, n, "u1"), g)},
            g,
            **{"proj:code": g.crs},
        )
        for n, g in enumerate(grids)
    ]
    table = {"stac": {"url": save(tmp_path / "items.json", items)}}
    alone = derive({"source": f"{tmp_path}/1.tif"}, tmp_path)
    assert np.isfinite(alone[""][:, 20:]).any()
    assert_same(derive(table, tmp_path), derive(table, tmp_path, tile=8))


def test_terrain_from_items_equals_terrain_from_their_files(tmp_path):
    heights = np.cumsum(VALUES[0], axis=1, dtype=np.float32) / 1000
    halves = Window(0, 0, 24, 11), Window(0, 11, 24, 19)
    paths = [write(tmp_path / f"{h.col}.tif", heights[h.slices], GRID.crop(h)) for h in halves]
    items = [
        item(p, "2021-01-01", {"data": p}, GRID.crop(h)) for p, h in zip(paths, halves, strict=True)
    ]
    table = {"kind": "terrain", "octaves": 0, "attributes": ["elevation", "slope"]}
    found = derive(table | {"stac": {"url": save(tmp_path / "items.json", items)}}, tmp_path)
    assert_same(found, derive(table | {"source": paths}, tmp_path))


def test_the_key_holds_what_the_search_found_and_no_signature(tmp_path):
    def key(*items):
        return plan({"stac": {"url": save(tmp_path / "items.json", list(items))}}, tmp_path).key

    def one(href="https://127.0.0.1/a.tif", name="one", **properties):
        return item(name, "2021-01-01", {"a": {"href": href, "type": "image/tiff"}}, **properties)

    far = item("far", "2021-01-01", {"a": "a.tif"}, replace(GRID, left=0))
    assert key(one()) == key(one("https://127.0.0.1/a.tif?sig=1&se=2"), far)
    assert key(one(), one(name="two")) == key(one(name="two"), one())
    assert (
        len({key(one()), key(one(updated="2022-01-01T00:00:00Z")), key(one(), one(name="two"))})
        == 3
    )


def test_assets_are_read_from_an_alternate_or_a_mirror(tmp_path, s3, bucket):
    s3.put(write(tmp_path / "a.tif", VALUES[0]), f"{bucket}/copy/a.tif")
    asset = {
        "href": "https://127.0.0.1/data/a.tif",
        "alternate": {"s3": {"href": f"{bucket}/copy/a.tif"}},
    }
    url = save(tmp_path / "one.json", item("one", "2021-01-01", {"a": asset}))
    for keys in ({"alternate": "s3"}, {"relocate": {"https://127.0.0.1/data": f"{bucket}/copy"}}):
        np.testing.assert_array_equal(
            derive({"stac": {"url": url, **keys}}, tmp_path)[""], VALUES[0]
        )
    s3.rm(f"{bucket}/copy/a.tif")
    for keys, message in [
        ({"alternate": "s3"}, r"item one: s3://.*/copy/a\.tif was not found"),
        ({"alternate": "gs"}, "no alternate 'gs'"),
        ({"asset": "A"}, "no asset 'A' .* Did you mean 'a'"),
        ({"signer": "nowhere:sign"}, "Install nowhere"),
        ({"signer": "sas"}, "not a signer"),
    ]:
        with pytest.raises(InputError, match=message):
            plan({"stac": {"url": url, **keys}}, tmp_path)


def test_climate_takes_its_months_and_unit_from_items(tmp_path):
    items = []
    for month in range(1, 13):
        href = write(tmp_path / f"{month}.tif", np.full((24, 30), 273.15 + month, "f4"))
        items.append(item(str(month), f"2021-{month:02}-01", {"a": {"href": href, "unit": "K"}}))
    stac = {"url": save(tmp_path / "items.json", items)}
    found = derive({"kind": "climate", "tmin": {"stac": stac}, "monthly": True}, tmp_path)
    np.testing.assert_allclose([image[0, 0] for image in found.values()], range(1, 13), atol=1e-4)
