"""A job from a troublesome API and assets in MinIO to published maps, on worker processes."""

import json
import logging
import pickle
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest

import cloudmap
from cloudmap.grid import Grid
from tests.covariates.scenery import write
from tests.series import modis
from tests.sources.stac.items import item
from tests.sources.stac.server import SECRET

GRID = Grid("EPSG:32632", 500_000, 5_600_000, 20, 20, 160, 160)
DATES = pd.date_range("2021-01-01", periods=9, freq="40D")
RANDOM = np.random.default_rng(0)
LEVEL = RANDOM.uniform(2000, 7000, GRID.window.shape)
STORED = (LEVEL + RANDOM.normal(0, 300, (9, 160, 160))).astype(np.int16)
JOB = """
output = "out"
grid = {{ crs = "EPSG:32632", resolution = 20, bounds = {bounds}, tile = 96 }}
samples = {{ path = "samples.csv", x = "x", y = "y", crs = "EPSG:32632" }}
properties.carbon = {{}}
validation.folds = 2
model.kind = "forest"

[covariates.ndvi]
kind = "series"
attributes = ["mean"]
[covariates.ndvi.stac]
url = "{url}"
collection = "greenness"
datetime = "2021"
query = {{ cloud = {{ lt = 50 }} }}
signer = "tests.sources.stac.server:sign"
"""


@pytest.fixture(scope="module")
def client(s3):
    options = {
        "n_workers": 1,
        "threads_per_worker": 1,  # two would use up each other's tokens by chance
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def job(tmp_path, api, s3, bucket, client):
    # A failed run's last task may still be reading, and would count among this test's requests.
    client.submit(int, pure=False).result()
    items = []
    for date, image in zip(DATES.date, STORED, strict=True):
        s3.put(write(tmp_path / "a.tif", image, GRID, blockysize=8), f"{bucket}/{date}.tif")
        href = f"{api.url}/assets/{bucket.removeprefix('s3://')}/{date}.tif"
        asset = {"href": href, "raster:bands": [{"scale": 1e-4}]}
        items.append(item(str(date), date, {"ndvi": asset}, GRID, cloud=10))
    api.configure(
        items=[item("cloudy", "2021-06-01", {"ndvi": "none.tif"}, GRID, cloud=90), *items]
    )
    rows, cols = np.random.default_rng(1).integers(0, 160, (2, 60))
    table = {"x": GRID.x(cols), "y": GRID.y(rows), "carbon": LEVEL[rows, cols] / 100}
    pd.DataFrame(table).to_csv(tmp_path / "samples.csv", index=False)
    (tmp_path / "job.toml").write_text(JOB.format(bounds=list(GRID.bounds), url=api.url))
    return cloudmap.Job.load(tmp_path / "job.toml")


def assert_no_secret(client, caplog, job):
    logs = str(client.get_worker_logs()) + str(client.get_scheduler_logs()) + caplog.text
    assert SECRET not in logs
    for path in Path(job.output).rglob("*"):
        assert not path.is_file() or SECRET.encode() not in path.read_bytes(), path


def test_paging_expiring_tokens_and_503s_change_no_value(job, api, client, caplog):
    caplog.set_level(logging.INFO)
    run = cloudmap.run(job, client, progress=False)
    state = api.state
    assert len(state["searches"]) == 2
    assert min(state["statuses"]["403"], state["statuses"]["503"]) >= 3
    expected = modis.least_squares(modis.days(DATES), STORED[:, ::9, ::9] / 1e4, 1, True)[0]
    np.testing.assert_allclose(cloudmap.covariates(job)["ndvi_mean"][::9, ::9], expected, atol=1e-6)
    carbon = cloudmap.open(job.output)["carbon_mean"].to_numpy()
    assert np.corrcoef(carbon.ravel(), LEVEL.ravel())[0, 1] > 0.9
    assert "2021-11-17.tif" in json.dumps(
        json.loads((Path(run) / "run.json").read_text())["inputs"]
    )
    assert_no_secret(client, caplog, job)
    assert cloudmap.run(job, client, progress=False).reused


def test_a_missing_file_fails_and_is_named(job, client, s3, bucket, caplog):
    s3.rm(f"{bucket}/2021-02-10.tif")
    with pytest.raises(cloudmap.InputError, match=r"2021-02-10\.tif cannot be read") as failure:
        cloudmap.run(job, client, progress=False)
    assert SECRET not in str(failure.getrepr(chain=True, style="native"))
    assert not (Path(job.output) / "catalog.json").exists()
    assert_no_secret(client, caplog, job)


def test_a_lazy_stack_is_signed_on_the_workers(job, api, client):
    stack = cloudmap.stack(job.covariates["ndvi"], job.grid)[:2, :96, :96]
    assert "206" not in api.state["statuses"]
    assert SECRET.encode() not in pickle.dumps(stack)
    np.testing.assert_allclose(client.compute(stack).result(), STORED[:2, :96, :96] / 1e4, 1e-6)
