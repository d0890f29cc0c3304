import csv
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import cloudmap
from cloudmap.demo.files import geotiff
from cloudmap.demo.landscape import Landscape
from cloudmap.errors import InputError
from cloudmap.store.tables import to_csv
from tests.jobs import command, load, tasks

CAUSES = {"0-10": 0, "10-30": 2, "30-60": 4}
"""The octave whose curvature makes the soil at each depth."""
JOB = """\
output = "out"
[grid]
like = "dem.tif"
[covariates.dem]
kind = "terrain"
source = "dem.tif"
octaves = 5
attributes = ["slope", "mean_curvature", "cos_aspect"]
"""
SAMPLES = """\
[samples]
path = "samples.csv"
x = "x"
y = "y"
crs = "EPSG:32633"
[properties."<b>$made$"]
columns = { "0-10" = "0-10", "10-30" = "10-30", "30-60" = "30-60" }
[properties.noise]
columns = { "0-10" = "a", "10-30" = "b", "30-60" = "c" }
[scales]
trees = 100
"""


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A job whose soil is known, at 130 sites."""
    folder, landscape = tmp_path_factory.mktemp("made"), Landscape.generate(320, 384)
    (folder / "dem.tif").write_bytes(geotiff(landscape.grid, landscape.elevation))
    (folder / "job.toml").write_text(JOB)
    layers = cloudmap.covariates(cloudmap.Job.load(folder / "job.toml"))
    rng = np.random.default_rng(0)
    at = layers.isel(
        {axis: xr.DataArray(rng.integers(size, size=130)) for axis, size in layers.sizes.items()}
    )
    causes = [at["dem_mean_curvature" + f"_{30 * 2**o}m" * (o > 0)].values for o in CAUSES.values()]
    soil = [own / own.std() + rng.normal(0, 0.4, 130) for own in causes]
    table = np.column_stack([at.x, at.y, *soil, rng.normal(size=(130, 3))]).tolist()
    (folder / "samples.csv").write_bytes(to_csv(["x", "y", *CAUSES, *"abc"], table))
    (folder / "job.toml").write_text(JOB + SAMPLES)
    return folder / "job.toml"


@pytest.fixture(scope="module")
def analysis(made, client):
    return cloudmap.scales(made, client, progress=False)


def test_the_octave_that_made_each_depth_is_found(analysis):
    for row, octave in zip(analysis.ranges, CAUSES.values(), strict=False):
        assert octave - 1 <= row["finest_level"] <= octave <= row["coarsest_level"] <= octave + 1
        assert row["explained_by_all"] > 0.5
    assert [row["finest_level"] for row in analysis.ranges[3:]] == [None] * 3


def test_the_table_has_a_row_for_each_model(analysis):
    table = rows(analysis.csv)
    keys = {(row["property"], row["depth"], row["direction"], float(row["level"])) for row in table}
    assert len(table) == len(keys) == 2 * 3 * 2 * 11
    assert ("noise", "10-30cm", "subtractive", 4.5) in keys
    additive, subtractive = table[:11], table[11:22]
    assert [int(row["covariates"]) for row in additive] == list(range(3, 34, 3))
    assert additive[-1]["r2"] == subtractive[0]["r2"]
    assert all(float(r["loess_low"]) < float(r["loess"]) < float(r["loess_high"]) for r in table)


def test_the_page_has_every_figure_and_keeps_names_as_text(analysis):
    page = Path(analysis.html).read_text()
    assert page.count("<img") == 2 + 2 + 3 * 4
    assert "&lt;b&gt;$made$" in page
    assert "<b>$made$" not in page


def test_a_second_analysis_computes_only_what_is_missing(made, analysis, client):
    before = Path(analysis.csv).read_bytes()
    assert not tasks(cloudmap.scales(made, client, progress=False))
    for path in sorted((made.parent / "out/cache/scales").iterdir())[:5]:
        path.unlink()
    assert 0 < cloudmap.scales(made, client, progress=False).stages["scales"]["tasks"] <= 5
    assert Path(analysis.csv).read_bytes() == before


def test_the_command_names_its_files(made, analysis):
    printed = json.loads(command("scales", made, "--json", "--set", "scales.span=0.75").stdout)
    assert [printed[key] for key in ("folder", "csv", "html")] == [
        analysis.folder,
        analysis.csv,
        analysis.html,
    ]
    assert printed["ranges"] == analysis.ranges


@pytest.mark.parametrize(
    "settings",
    [{"protocol": "paper", "folds": 3, "repeats": 2, "trees": 50}, {"model": "gp"}],
    ids=["paper", "process"],
)
def test_other_protocols_see_other_covariates_and_no_held_out_site(job_file, client, settings):
    job = load(
        job_file,
        scales=settings | {"properties": "ph", "covariates": "all"},
        covariates__dem__intermediate=0,
        validation__holdout={"profile": ["P001", "P002"]},
    )
    table = rows(cloudmap.scales(job, client, progress=False).csv)
    assert [(row["sites"], row["covariates"]) for row in table[:2]] == [("58", "13"), ("58", "22")]
    assert min(float(row["explained_variance"]) for row in table) > 0.4  # geology sets the pH


def test_variograms_of_a_job_equal_gstats(data, tmp_path, client):
    settings = {"output": str(tmp_path), "scales.trees": 50}
    settings |= {
        "covariates": {
            "dem": {
                "kind": "terrain",
                "source": str(data / "data/meuse/40m/dist.tif"),
                "octaves": 1,
            }
        }
    }
    settings |= {
        "samples.path": str(data / "data/meuse/samples.csv"),
        "validation": {},
        "properties": {"zinc": {"transform": "log"}},
    }
    folder = Path(
        cloudmap.scales(
            cloudmap.Job.load(data / "cases/meuse-zinc.toml", settings), client, progress=False
        ).folder
    )
    first, spherical = rows(folder / "variograms.csv")[0], rows(folder / "variogram_models.csv")[0]
    assert [float(first[key]) for key in ("pairs", "distance", "semivariance")] == pytest.approx(
        [57, 79.292, 0.12345], rel=1e-4
    )
    fitted = [float(spherical[key]) for key in ("nugget", "partial_sill", "range")]
    assert fitted == pytest.approx([0.05066, 0.59061, 897.0], rel=5e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates__dem__octaves": 0}, "more than one scale"),
        ({"scales__properties": "pH2"}, "Did you mean 'ph'"),
        ({"scales__repeats": 3}, 'belong to protocol = "paper"'),
    ],
)
def test_faults_are_named(job_file, settings, message):
    with pytest.raises(InputError, match=message):
        cloudmap.scales(load(job_file, **settings), progress=False)
