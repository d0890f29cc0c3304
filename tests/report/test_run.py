import base64
import html
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from PIL import Image

import cloudmap
from cloudmap.report import previews
from cloudmap.report.contents import Contents
from cloudmap.report.run import write_report
from cloudmap.store.folder import Folder
from tests import jobs
from tests.report.names import CLASS, FORMULA, SCRIPT, UNIT


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(
        folder, tmp_path / "run", ignore=shutil.ignore_patterns("*.zarr", "*.html")
    )


def page(folder, name="report.html"):
    return (folder / name).read_text("utf-8")


def pictures(text):
    found = re.findall(r'<image href="data:image/png;base64,([^"]+)"', text)
    return [Image.open(io.BytesIO(base64.b64decode(own))) for own in found]


def test_the_page_shows_every_map_with_the_values_of_its_cog(folder):
    maps, text = Contents.read(Folder(str(folder))).maps, page(folder)
    scales = re.findall(r'data-low="([^"]+)" data-high="([^"]+)"', text)
    names = re.findall(r'data-statistic="([^"]+)"', text)
    assert sorted(names) == sorted(own.statistic for own in maps)
    low, high = map(float, scales[0])
    with rasterio.open(maps[0].href) as cog:
        expected = np.clip(cog.read(1), low, high)
    shown = low + (np.asarray(pictures(text)[0]) - 1) * (high - low) / 99
    np.testing.assert_allclose(shown, expected, atol=0.51 * (high - low) / 99)


def test_the_page_gives_the_scores_the_ledger_and_the_inputs(folder, run):
    text = html.unescape(page(folder))
    for score in run.scores:
        assert f"<b>{score['explained_variance']:.2f}</b>" in text
    counts = pd.read_csv(folder / "samples.csv").groupby(["property", "depth", "status"]).size()
    kept = counts["'" + FORMULA, "0-5cm", "kept"]
    assert f'<td>{FORMULA} at 0-5cm</td><td class="n">{kept}<' in text
    assert "geology.tif" in text
    assert CLASS in text
    # One for each property, depth and design, so the names were matched through the CSV's guard.
    assert text.count("<h3>Errors by place") == 8


def test_the_page_beside_the_maps_does_not_depend_on_where_the_samples_are(folder, copy):
    for name in ("cv.csv", "samples.csv"):
        table = pd.read_csv(copy / name, dtype=str, keep_default_na=False)
        table[["x", "y"]] = table[["x", "y"]].sample(frac=1, random_state=0).to_numpy()
        table.assign(site="secret", rows="7").to_csv(copy / name, index=False)
    metrics = json.loads((copy / "metrics.json").read_text())
    metrics["residuals_by_class"] = metrics["residuals_by_class"][:1]
    for own in metrics["coverage"]["lost"].values():
        own["sites"] = 3
    (copy / "metrics.json").write_text(json.dumps(metrics))
    write_report(Folder(str(copy)))
    assert page(copy) != page(folder)
    assert page(copy, "maps/report.html") == page(folder, "maps/report.html")


def test_the_page_beside_the_maps_has_no_path_and_no_single_sample(folder):
    shared, own = page(folder, "maps/report.html"), page(folder)
    for secret in (
        "private-folder",
        "geology.tif",
        "samples.csv",
        '"dots" d="M',
        html.escape(CLASS),
    ):
        assert secret in own
        assert secret not in shared
    assert "Predicted against observed" in shared


def test_each_map_has_a_style_and_no_name_leaves_the_folder(folder):
    cogs = sorted(folder.glob("maps/*.tif"))
    assert [own.with_suffix(".qml") for own in cogs] == sorted(folder.parents[2].rglob("*.qml"))
    style = ElementTree.parse(folder / "maps" / "_1_1_0-5cm_mean.qml")
    values = [float(item.get("value")) for item in style.iter("item")]
    assert values == sorted(values)
    assert all(item.get("label").endswith(UNIT) for item in style.iter("item"))
    classes = ElementTree.parse(folder / "maps" / "_1_1_0-5cm_applicable.qml").iter("paletteEntry")
    assert {own.get("value"): own.get("label") for own in classes} == {
        "0": "outside",
        "1": "inside",
    }
    assert Image.open(folder / "maps" / "thumbnail.png").size == (400, 311)


def test_pictures_keep_to_the_budget(copy, monkeypatch):
    monkeypatch.setattr(previews, "BUDGET", 30_000)
    write_report(Folder(str(copy)))
    sizes = [own.width * own.height for own in pictures(page(copy))]
    assert 30_000 / 4 < sum(sizes) <= 30_000
    assert sizes[0] > sizes[1]  # the mean gets more than a quantile


def test_the_methods_describe_this_run(folder):
    text = html.unescape(re.search(r'<p id="paragraph">(.*?)</p>', page(folder))[1])
    for fact in (
        f"{SCRIPT} and {FORMULA} at 0-5 and 5-15 cm",
        "30 m (EPSG:32633)",
        "60 samples",
        "3-fold",
    ):
        assert fact in text
    assert "forest" not in text
    assert "Meinshausen" not in page(folder)


def test_a_run_from_a_stored_model_in_several_cogs_has_a_report(job, folder, client, tmp_path):
    given = job.model_dump(exclude_unset=True, include={"grid", "covariates"})
    changes = {"output": tmp_path, "model": {"stored": folder}, "maps": {"largest_cog": 64 * 64}}
    given["grid"]["tile"] = 32
    run = cloudmap.run(cloudmap.Job.model_validate(given | changes), client, progress=False)
    assert Contents.read(Folder(run.run)).maps[0].href.endswith(".vrt")
    shared = page(tmp_path / "latest", "maps/report.html")
    assert "stored models of an earlier run" in shared
    assert "private-folder" not in shared
    assert np.array_equal(pictures(shared)[0], pictures(page(folder))[0])


def test_a_run_in_s3_gets_the_same_pages(folder, copy, s3, bucket):
    s3.put(str(copy), f"{bucket}/run", recursive=True)
    write_report(Folder(f"{bucket}/run"))
    assert s3.cat(f"{bucket}/run/report.html").decode() == page(folder)


def test_one_layer_of_few_samples_with_gaps_has_a_report(job_file, client):
    with rasterio.open(job_file.with_name("ndvi.tif"), "r+") as ndvi:
        ndvi.nodata = -9999
        ndvi.write(np.where(np.arange(ndvi.width) < 45, -9999, ndvi.read(1)), 1)
    samples = {"path": job_file.with_name("samples.csv"), "x": "x", "y": "y", "crs": 32633}
    given = jobs.load(job_file).model_dump(exclude_unset=True, exclude={"covariates": {"dem"}})
    given |= {"samples": samples | {"where": {"from_cm": 0}}, "properties": {"ph": {}}}
    run = cloudmap.run(cloudmap.Job.model_validate(given), client, progress=False)
    text = Folder(run.run).read("report.html").decode()
    assert "50% of the area lacks a covariate and is not mapped. The costliest is ndvi." in text
    assert "no value of covariate ndvi" in text
    assert "Errors by depth" not in text
    assert np.mean(np.asarray(pictures(text)[0]) == 0) == 0.5


def test_writing_a_report_loads_no_heavy_library(copy):
    code = (
        "import sys; from cloudmap.report.run import Folder, write_report;"
        "write_report(Folder(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, copy], text=True).split()
    assert not {"matplotlib", "pandas", "scipy", "numba"} & set(loaded)


def test_compositions_derived_maps_limits_holdouts_and_zones_are_reported(job_file, client):
    path = job_file.with_name("samples.csv")
    table = pd.read_csv(path).query("from_cm == 0")
    sand = 10 * table.ph
    table = table.assign(sand=sand, silt=0.6 * (100 - sand), clay=0.4 * (100 - sand))
    table["use"] = np.where(np.arange(len(table)) % 5, "fit", "test")
    table["soc"] = np.where(table.soc < 15, "<15", table.soc.astype(str))
    table.to_csv(path, index=False)
    zones = job_file.with_name("zones.gpkg")
    field = shapely.to_wkb([shapely.box(500_100, 5_299_000, 501_000, 5_299_900)])
    names = [np.array([FORMULA], dtype=object)]
    pyogrio.raw.write(zones, field, names, ["name"], geometry_type="Polygon", crs="EPSG:32633")
    given = jobs.load(job_file).model_dump(exclude_unset=True, exclude={"covariates": {"dem"}})
    given |= {
        "samples": {"path": path, "x": "x", "y": "y", "crs": 32633},
        "properties": {name: {} for name in ("sand", "silt", "clay", "soc")},
        "derived": {"ratio": {"expression": "soc / clay"}},
        "validation": {"folds": 3, "repeats": 2, "designs": "random", "holdout": {"use": "test"}},
        "zones": {"source": zones, "column": "name"},
    }
    run = cloudmap.run(cloudmap.Job.model_validate(given), client, progress=False)
    text = page(Path(run.run))
    for fact in (
        "sand, silt and clay were modelled as isometric log-ratios",
        "Of the rise for the whole composition",
        "as soc / clay.",
        "ratio has no ranking of its own",
        "under a detection limit were taken as half",
        "rests on 48 samples",
        "With the hold-out set",
        f'<td>{FORMULA}</td><td>sand</td><td></td><td class="n">900</td>',
    ):
        assert fact in text
