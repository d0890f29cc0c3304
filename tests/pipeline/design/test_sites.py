import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import cloudmap
from cloudmap.demo.landscape import Landscape
from cloudmap.errors import InputError
from tests.jobs import command, load

LAND = Landscape.generate(70, 90)


def cells(design):
    return LAND.grid.cells(*np.array([[site["x"], site["y"]] for site in design.sites]).T)


def test_sites_lie_in_their_strata_in_proportion_to_area(job_file, client):
    (job_file.parent / "samples.csv").unlink()
    design = cloudmap.design(load(job_file), 130, client, progress=False)
    rows, cols = cells(design)
    assert len(set(zip(rows, cols, strict=True))) == 130
    assert LAND.rock[rows, cols].tolist() == [site["geology_class"] for site in design.sites]
    assert Counter(site["stratum"] for site in design.sites) == {
        own["stratum"]: own["sites"] for own in design.strata
    }
    assert {own["dem_class"] for own in design.strata} >= {"footslope", "slope", "shoulder"}
    area = 70 * 90 * 0.09
    assert sum(site["hectares"] for site in design.sites) == pytest.approx(area)
    for own in design.strata:
        assert own["sites"] >= min(3, round(own["hectares"] / 0.09))
    large = np.array([[own["sites"], own["hectares"]] for own in design.strata if own["sites"] > 3])
    assert large[:, 0] == pytest.approx(large[:, 1] * large[:, 0].sum() / large[:, 1].sum(), abs=1)
    height = {
        form: np.mean(
            [
                LAND.elevation[r, c]
                for r, c, s in zip(rows, cols, design.sites, strict=True)
                if s["dem_class"] == form
            ]
        )
        for form in ("footslope", "shoulder")
    }
    assert height["footslope"] < height["shoulder"]

    assert cloudmap.design(load(job_file, grid__tile=32), 130, client, progress=False) == design
    assert (
        cloudmap.design(load(job_file), 130, client, seed=1, progress=False).sites != design.sites
    )
    printed = json.loads(command("design", job_file, "-n", 130, "--json").stdout)
    assert printed["sites"] == design.sites
    assert len(list(csv.DictReader(Path(printed["csv"]).read_text().splitlines()))) == 130


def test_masked_land_is_not_sampled(job_file, client):
    job = load(
        job_file,
        grid__mask=[{"source": str(job_file.parent / "geology.tif"), "exclude": [2]}],
        grid__tile=32,
    )
    design = cloudmap.design(job, 60, client, by=["dem"], progress=False)
    assert set(LAND.rock[cells(design)].tolist()) == {1, 3}


def test_the_next_sites_go_where_no_sample_is(job_file, client):
    table = job_file.parent / "samples.csv"
    header, *lines = table.read_text().splitlines()
    west = [line for line in lines if float(line.split(",")[1]) < LAND.grid.x(np.array(45))]
    table.write_text("\n".join([header, *west]))
    job = load(job_file, covariates__dem__attributes="elevation")
    cloudmap.run(job, client, progress=False)
    design = cloudmap.design(job, 10, client, method="variance", progress=False)
    left = [1, *(site["variance_left"] for site in design.sites)]
    assert (np.diff(left) < 0).all()
    assert left[-1] > 0
    assert np.sum(cells(design)[1] > 45) >= 7
    alone = cloudmap.design(job, 10, client, method="variance", properties=["ph"], progress=False)
    assert alone.sites != design.sites
    with pytest.raises(InputError, match="no map of 'pH2'"):
        cloudmap.design(job, 10, client, method="variance", properties=["pH2"], progress=False)


@pytest.mark.parametrize(
    ("sites", "options", "message"),
    [
        (5, {"by": ["geology"]}, "3 strata of at least 3 sites need 9"),
        (7000, {"by": ["geology"]}, "6,300 cells"),
        (20, {"by": ["ndvi"]}, "not a terrain or categorical"),
        (20, {"by": ["geology"], "radius": 1}, "Give 30 to 6000 m"),
        (0, {}, "Ask for 1 to"),
        (20, {"method": "variance"}, "holds no finished run"),
        (20, {"method": "variance", "by": ["dem"]}, "belong to the stratified"),
    ],
)
def test_faults_are_named(job_file, client, sites, options, message):
    with pytest.raises(InputError, match=message):
        cloudmap.design(load(job_file), sites, client, progress=False, **options)
