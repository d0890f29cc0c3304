import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio

import cloudmap
from cloudmap.errors import InputError
from cloudmap.pipeline import cells, publish
from cloudmap.pipeline.gate import GateError
from tests.jobs import assert_same_maps, load, maps, tasks
from tests.rasters import write

EVERY_STAGE = {"ingest", "derive", "sample", "fit", "predict", "publish"}


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_tile_size_and_worker_count_change_the_map_only_by_rounding(finished, tmp_path):
    path, expected = finished
    job = load(
        path, samples__depths=[[0, 5], [5, 15]], grid__tile=53, cluster__workers=1, output=tmp_path
    )
    assert_same_maps(maps(expected), maps(cloudmap.run(job, progress=False)))


def test_each_edit_recomputes_only_what_it_affects(run, job_file):
    first = run(job_file)
    before = files(job_file.parent)
    again = run(job_file)
    assert (tasks(first), tasks(again), again.reused, again.run) == (
        EVERY_STAGE,
        set(),
        True,
        first.run,
    )
    assert files(job_file.parent) == before

    table = pd.read_csv(job_file.parent / "samples.csv")
    table.assign(ph=table.ph + 1).to_csv(job_file.parent / "samples.csv", index=False)
    shifted = run(job_file)
    assert tasks(shifted) == {"fit", "predict", "publish"}
    assert shifted.stages["fit"]["tasks"] == first.stages["fit"]["tasks"] / 2
    assert np.mean(
        maps(shifted)["ph_0-15cm_mean"] - maps(first)["ph_0-15cm_mean"]
    ) == pytest.approx(1, abs=0.02)

    table[9:].to_csv(job_file.parent / "samples.csv", index=False)
    assert tasks(run(job_file)) == {"sample", "fit", "predict", "publish"}
    assert tasks(run(job_file, properties__soc__unit="‰")) == {"publish"}

    os.utime(job_file.parent / "ndvi.tif")
    touched = run(job_file)
    assert (touched.stages["ingest"]["tasks"], touched.stages["derive"]["tasks"]) == (1, 0)
    assert all(
        path.stat().st_mtime_ns == time
        for path, time in before.items()
        if Path(first) in path.parents
    )


def test_new_samples_do_not_ingest_again_though_they_change_the_octaves(run, job_file):
    settings = {"covariates__dem__octaves": "auto", "until": "derive"}
    run(job_file, **settings)
    table = pd.read_csv(job_file.parent / "samples.csv")
    table.assign(
        x=500_100 + (table.x - 500_000) / 8, y=5_299_000 + (table.y - 5_299_000) / 8
    ).to_csv(job_file.parent / "samples.csv", index=False)
    assert "ingest" not in tasks(run(job_file, **settings))


def test_a_run_stops_early_and_goes_on_later(run, job_file):
    early = run(job_file, until="sample")
    assert (early.run, tasks(early)) == (None, {"ingest", "derive", "sample"})
    with pytest.raises(InputError, match="holds no finished run"):
        cloudmap.open(job_file.parent / "output")
    assert tasks(run(job_file)) == {"fit", "predict", "publish"}


def test_lost_and_damaged_results_are_recomputed_and_never_published(run, job_file):
    first = run(job_file, grid__tile=48)
    expected, cache = maps(first), job_file.parent / "output/cache"
    shutil.rmtree(first)
    for cube in (cache / "predict").iterdir():
        (cube / "c.0.0.0").unlink()
        (cube / "c.1.1.1").write_bytes(b"torn")
    for cube in (cache / "ingest").iterdir():
        min(cube.glob("c.*")).unlink()
    for result in sorted((cache / "fit").iterdir())[::4]:
        result.write_bytes(result.read_bytes()[:100])
    assert_same_maps(expected, maps(run(job_file, grid__tile=48)))


def test_a_failure_while_publishing_leaves_the_last_run_in_place(run, job_file, monkeypatch):
    first = run(job_file)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(publish, "write_models", full_disk)
        with pytest.raises(OSError, match="No space"):
            run(job_file, properties__soc__unit="‰")
    assert (job_file.parent / "output/latest").resolve() == Path(first)
    assert cloudmap.open(job_file.parent / "output").soc_mean.units == "g/kg"
    assert tasks(run(job_file, properties__soc__unit="‰")) == {"publish"}


def test_the_gate_stops_a_poor_map_before_it_is_drawn(run, job_file):
    with pytest.raises(
        GateError, match=r"explained variance of soc 0-15cm \(random\) is 0\.\d+, under 0\.99"
    ):
        run(job_file, publish__min_explained_variance={"soc": 0.99})
    assert not (job_file.parent / "output/catalog.json").exists()
    assert tasks(run(job_file, publish__min_explained_variance=0.1)) == {"predict", "publish"}


def test_missing_numbers_cost_cells_and_sites_but_a_missing_class_does_not(run, job_file):
    for name, rows in (("ndvi.tif", slice(0, 10)), ("geology.tif", slice(60, 70))):
        with rasterio.open(job_file.parent / name, "r+") as raster:
            values = raster.read(1)
            values[rows], raster.nodata = 99, 99
            raster.write(values, 1)
    done = run(job_file)
    assert np.isnan(maps(done)["ph_0-15cm_mean"]).sum(axis=1).tolist() == [90] * 10 + [0] * 60
    ledger = pd.read_csv(Path(done, "samples.csv")).query("property == 'ph'")
    north = ledger.y > 5_300_000 - 300
    assert (set(ledger.reason[north]), set(ledger.status[~north])) == (
        {"no value of covariate ndvi"},
        {"kept"},
    )
    lost = pd.read_json(Path(done, "metrics.json"), typ="series").coverage["lost"]
    assert lost["ndvi"] == {"cells": 900, "km2": pytest.approx(0.81), "sites": north.sum()}
    assert lost["geology"]["cells"] == 0


def test_an_empty_layer_is_an_error(run, job_file):
    write(job_file.parent / "ndvi.tif", np.zeros((70, 90), np.uint8), nodata=0)
    with pytest.raises(InputError, match=r"'ndvi'.*has no valid cell"):
        run(job_file)


def test_a_tile_read_in_strips_gives_the_same_map(job_file, run, monkeypatch, tmp_path):
    import distributed

    expected = maps(run(job_file))
    shutil.rmtree(job_file.parent / "output/runs")
    shutil.rmtree(job_file.parent / "output/cache/predict")
    monkeypatch.setattr(cells, "INPUT_BYTES", 100_000)
    monkeypatch.setattr(cells, "BATCH", 333)
    with distributed.Client(
        processes=False,
        n_workers=1,
        dashboard_address="127.0.0.1:0",
        protocol="tcp",
        host="127.0.0.1",
        set_as_default=False,
    ) as threads:
        assert_same_maps(expected, maps(cloudmap.run(load(job_file), threads, progress=False)))


def test_a_job_and_its_inputs_can_all_live_in_s3(run, job_file, s3, bucket):
    s3.put(f"{job_file.parent}/", f"{bucket}/job/", recursive=True)
    remote = run(f"{bucket}/job/cloudmap.toml")
    assert remote.run.startswith(f"{bucket}/job/output/runs/")
    assert_same_maps(maps(run(job_file)), maps(remote))
    assert tasks(run(f"{bucket}/job/cloudmap.toml")) == set()
