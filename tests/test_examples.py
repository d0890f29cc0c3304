"""The example jobs as they stand, but for fewer folds, depths and annealed properties."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import cloudmap
from cloudmap.cli import application
from cloudmap.demo.landscape import Landscape
from examples.landscape import ballabio, rentschler, write_example

LAND = Landscape.generate(130, 150)


def test_ballabio(tmp_path, client):
    path = write_example(tmp_path / "ballabio-2019", LAND, ballabio(LAND, 90))
    quick = {"validation.folds": 2, "validation.repeats": 1}
    job = cloudmap.Job.load(path, quick | {"model.selection": "none"})
    scores = {own["property"]: own for own in cloudmap.run(job, client, progress=False).scores}
    assert scores.keys() == {*job.properties, "ph_difference"}
    assert scores["ph_water"]["explained_variance"] > 0.3
    maps = cloudmap.open(job.output)
    assert float(maps["ph_difference_mean"].mean()) == pytest.approx(0.65, abs=0.1)
    assert 8 < float(maps["cn_mean"].mean()) < 14

    one = {"properties": {"ph_water": {}}, "derived": {}, "model.searches": 2}
    (annealed,) = cloudmap.run(
        cloudmap.Job.load(path, quick | one), client, until="fit", progress=False
    ).scores
    assert annealed["explained_variance"] > 0.3


def test_rentschler(tmp_path, client, monkeypatch):
    path = write_example(tmp_path / "rentschler-2022", LAND, rentschler(LAND, 50))
    design = cloudmap.design(path, 130, client, progress=False)
    assert len({own["land_cover_class"] for own in design.strata}) == 5

    monkeypatch.chdir(path.parent)
    typed = re.search(r"cloudmap (spectra .*)\\\n#(.*)", path.read_text())
    done = CliRunner().invoke(application(), [*shlex.split(typed[1] + typed[2]), "--folds", "3"])
    assert done.exit_code == 0, done.output

    quick = {"samples.depths": [[0, 10]], "covariates.dem.octaves": 1, "validation.folds": 2}
    job = cloudmap.Job.load(path, quick | {"scales.trees": 50, "model.trees": 50})
    ranges = cloudmap.scales(job, client, progress=False).ranges
    assert {own["property"] for own in ranges} == {"cec", "ph", "field_capacity", "quality"}
    run = cloudmap.run(job, client, progress=False)
    scores = {
        own["property"]: own for own in json.loads(Path(run, "metrics.json").read_text())["scores"]
    }
    assert 0 < scores["cec"]["measured_only"]["n"] < scores["cec"]["n"]
    quality = cloudmap.open(job.output)["quality_mean"].values
    assert 1 <= np.nanmin(quality) < np.nanmax(quality) <= 5
