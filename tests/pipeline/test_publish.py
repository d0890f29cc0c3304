import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pystac
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rio_cogeo import cog_validate

import cloudmap
from cloudmap.demo.landscape import Landscape
from cloudmap.grid import Grid
from cloudmap.pipeline.item import _footprint
from tests.jobs import maps

STATISTICS = ("mean", "sd", "q05", "q50", "q95", "applicable")


def test_the_output_has_its_documented_layout(finished):
    path, run = finished
    assert (path.parent / "output/latest").resolve() == Path(run)
    assert {p.name for p in Path(run).iterdir()} == {
        "maps",
        "models",
        "cv.csv",
        "samples.csv",
        "metrics.json",
        "report.html",
        "run.json",
    }
    assert set(maps(run)) == {
        f"{p}_{d}cm_{s}" for p in ("ph", "soc") for d in ("0-5", "5-15") for s in STATISTICS
    }


def test_the_maps_find_the_true_soil_where_it_is(finished):
    found, truth = maps(finished[1]), Landscape.generate(70, 90)
    for name, true in (("ph", truth.ph(10)), ("soc", truth.carbon(10))):
        assert 1 - np.mean((found[f"{name}_5-15cm_mean"] - true) ** 2) / true.var() > 0.85
        assert (
            (found[f"{name}_5-15cm_q05"] < true) & (true < found[f"{name}_5-15cm_q95"])
        ).mean() > 0.9
    # Carbon is log-normal, so its mean lies above its median.
    assert (found["soc_0-5cm_mean"] > found["soc_0-5cm_q50"]).mean() > 0.95


def test_each_cog_is_valid_and_agrees_with_the_zarr_and_the_input_grid(finished):
    path, run = finished
    opened = cloudmap.open(path.parent / "output")
    assert (opened.soc_mean.dims, opened.soc_mean.units, opened.soc_mean.chunks[1][0]) == (
        ("depth", "y", "x"),
        "g/kg",
        32,
    )
    with rasterio.open(path.parent / "dem.tif") as dem:
        place = dem.crs, dem.transform
    assert (opened.rio.crs, opened.soc_mean.rio.transform(recalc=True)) == place
    for name in maps(run):
        assert cog_validate(f"{run.run}/maps/{name}.tif", strict=True, quiet=True)[0]
        quantity, depth, statistic = name.split("_")
        values = opened[f"{quantity}_{statistic}"].sel(depth=depth).values
        with rasterio.open(f"{run.run}/maps/{name}.tif") as cog:
            assert (cog.crs, cog.transform) == place
            assert_array_equal(cog.read(1), values)
        if statistic != "applicable":
            with rasterio.open(f"{run.run}/maps/{name}.tif", overview_level=0) as overview:
                assert_allclose(
                    overview.read(1), values.reshape(35, 2, 45, 2).mean(axis=(1, 3)), rtol=1e-5
                )


def test_gdal_reads_the_zarr_in_its_place(finished):
    with rasterio.open(f'ZARR:"{finished[1].run}/maps/maps.zarr":/ph_mean:1') as layer:
        assert (layer.crs.to_epsg(), layer.transform) == (
            32633,
            Landscape.generate(70, 90).grid.transform,
        )
        assert_array_equal(layer.read(1), maps(finished[1])["ph_5-15cm_mean"])


def test_the_catalog_is_valid_stac_that_leads_to_every_map(finished):
    catalog = pystac.read_file(finished[0].parent / "output/catalog.json")
    (item,) = catalog.get_items()
    validator = pystac.validation.JsonSchemaSTACValidator()
    for kind, href in (("Catalog", catalog.self_href), ("Feature", item.self_href)):
        validator.validate_core(
            json.loads(Path(href).read_text()), pystac.STACObjectType(kind), "1.1.0"
        )
    assert all(Path(asset.get_absolute_href()).exists() for asset in item.assets.values())
    for name, values in maps(finished[1]).items():
        (band,) = item.assets[name].extra_fields["raster:bands"]
        assert band["statistics"]["mean"] == pytest.approx(values.mean(dtype=float))
        assert band.get("unit") == (
            "g/kg" if name.startswith("soc") and "appl" not in name else None
        )
    assert item.bbox == pytest.approx([15, 47.8345, 15.036, 47.8533], abs=1e-3)


def test_a_footprint_is_cut_at_the_antimeridian():
    found = _footprint(Grid("EPSG:3832", 3e6, -1e6, 1e4, 1e4, 20, 80))
    assert found["geometry"]["type"] == "MultiPolygon"
    assert found["bbox"][::2] == pytest.approx([176.95, -175.86], abs=0.01)


def test_what_consumers_get_holds_no_sample(finished):
    path, run = finished
    first = pd.read_csv(path.parent / "samples.csv").iloc[0]
    secret = re.compile(f"{first.profile}\\W|{first.x}|{first.y}".encode())
    assert secret.search(Path(run, "cv.csv").read_bytes())
    for file in [path.parent / "output/catalog.json", *Path(run, "maps").rglob("*")]:
        assert file.is_dir() or not secret.search(file.read_bytes()), file


def test_the_scores_are_those_of_the_held_out_table(finished):
    run = finished[1]
    held = pd.read_csv(Path(run, "cv.csv"))
    assert (
        " ".join(held) == "property depth design repeat fold site x y observed mean sd q05 q50 q95"
    )
    assert held.groupby("site").fold.nunique().max() == 1
    assert len(run.scores) == 4
    for score in run.scores:
        own = held[(held.property == score["property"]) & (held.depth == score["depth"])]
        assert (score["n"], score["design"]) == (150, "random")
        assert score["rmse"] == pytest.approx(np.sqrt(np.mean((own["mean"] - own.observed) ** 2)))
        assert score["interval_coverage"] == own.observed.between(own.q05, own.q95).mean()
        assert score["mean_only"]["explained_variance"] < 0 < 0.6 < score["explained_variance"]


def test_the_record_names_inputs_versions_and_times(finished):
    record = json.loads(Path(finished[1], "run.json").read_text())
    assert {Path(own["address"]).name for own in record["inputs"]} == {
        "samples.csv",
        "dem.tif",
        "ndvi.tif",
        "geology.tif",
    }
    assert (record["format"], record["versions"]["numpy"], record["job"]["grid"]["tile"]) == (
        1,
        np.__version__,
        32,
    )
    assert record["stages"]["predict"]["tasks"] == 9


def test_a_large_map_is_published_as_sheets_under_a_vrt(run, job_file):
    whole = run(job_file, grid__tile=16)
    parts = run(job_file, grid__tile=16, maps__largest_cog=50 * 50)
    assert len(list(Path(parts, "maps/ph_0-15cm_mean").glob("*.tif"))) == 4
    assets = [
        json.loads(Path(own, "maps/item.json").read_text())["assets"] for own in (whole, parts)
    ]
    for name, values in maps(whole).items():
        with rasterio.open(Path(parts, "maps", assets[1][name]["href"])) as mosaic:
            assert (mosaic.driver, mosaic.crs.to_epsg(), mosaic.bounds.left) == (
                "VRT",
                32633,
                500_000,
            )
            assert_array_equal(mosaic.read(1), values)
        first, second = (own[name]["raster:bands"][0]["statistics"] for own in assets)
        assert second == pytest.approx(first)
    assert cloudmap.open(parts).equals(cloudmap.open(whole))


def test_objects_in_s3_have_media_types_and_cache_headers(run, job_file, s3, bucket):
    done = run(job_file, output=f"{bucket}/soil")

    def headers(url):
        found = s3.call_s3("head_object", Bucket=bucket[5:], Key=url.removeprefix(f"{bucket}/"))
        return found["ContentType"], found["CacheControl"]

    forever = "max-age=31536000, immutable"
    assert headers(f"{bucket}/soil/catalog.json") == ("application/json", "no-cache")
    assert headers(f"{done.run}/maps/item.json") == ("application/geo+json", forever)
    assert headers(f"{done.run}/maps/ph_0-15cm_sd.tif") == (pystac.MediaType.COG, forever)
    assert_array_equal(cloudmap.open(f"{bucket}/soil").ph_sd[0], maps(done)["ph_0-15cm_sd"])


def test_odd_names_stay_text_and_stay_inside_the_output(run, job_file):
    properties = {"=1+1": {"column": "ph"}, "../../x": {"column": "soc"}}
    done = run(job_file, properties=properties)
    assert {name.partition("_0-15cm")[0] for name in maps(done)} == {"_1_1", "______x"}
    for table in ("cv.csv", "samples.csv"):
        assert set(pd.read_csv(Path(done, table)).property) == {"'=1+1", "../../x"}
