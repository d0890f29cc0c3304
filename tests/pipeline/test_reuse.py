import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import cloudmap
from cloudmap.covariates.terrain import extent
from cloudmap.covariates.terrain.covariate import Terrain
from cloudmap.errors import InputError
from cloudmap.pipeline.plan import make_plan
from cloudmap.sources.classes import legend
from tests.jobs import assert_same_maps, load, maps, tasks

EAST = {"crs": "EPSG:32633", "resolution": 30, "bounds": [501_200, 5_297_900, 502_700, 5_300_000]}


@pytest.fixture
def stored(finished, tmp_path):
    return {"model__stored": finished[1].run, "output": tmp_path / "again"}


def test_a_stored_model_draws_the_same_map_without_samples(run, finished, job_file, stored):
    (job_file.parent / "samples.csv").unlink()
    done = run(job_file, **stored)
    assert "fit" not in tasks(done)
    assert_same_maps(maps(finished[1]), maps(done))
    assert json.loads(Path(done, "run.json").read_text())["fitted_by"] == finished[1].run
    assert run(job_file, **stored).reused


def test_a_stored_model_maps_another_area_whatever_the_order_of_covariates(run, job_file):
    text = job_file.read_text().replace(
        'kind = "terrain"\nsource = "dem.tif"', 'source = "dem.tif"'
    )
    job_file.write_text(text)
    settings = {
        "covariates__dem": {"source": str(job_file.parent / "dem.tif")},
        "derived": {"r": {"expression": "soc / ph"}},
    }
    fitted = run(job_file, **settings)
    reordered = dict(reversed(load(job_file, **settings).resolved()["covariates"].items()))
    east = run(job_file, grid=EAST, covariates=reordered, model__stored=fitted.run)
    assert len(maps(east)) == 18
    for name, values in maps(east).items():
        assert_allclose(values, maps(fitted)[name][:, 40:], rtol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": EAST | {"resolution": 60}}, "fitted on cells of 30 m in EPSG:32633"),
        ({"covariates__dem__octaves": 0}, "needs the layer 'dem_"),
        ({"covariates__geology__kind": "numeric"}, "'geology' differs in kind"),
    ],
)
def test_covariates_that_mean_something_else_are_refused(job_file, stored, settings, message):
    with pytest.raises(InputError, match=message):
        cloudmap.check(load(job_file, **stored, **settings))


@pytest.mark.parametrize("name", ["gone.npz", "../../elsewhere.npz"])
def test_a_stored_model_is_read_from_its_own_folder_only(finished, job_file, tmp_path, name):
    copy = Path(shutil.copytree(finished[1].run, tmp_path / "copy"))
    index = json.loads((copy / "models/models.json").read_text())
    shutil.move(copy / "models" / index["maps"][0]["models"][0], tmp_path / "elsewhere.npz")
    index["maps"][0]["models"] = [name]
    (copy / "models/models.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="Copy all of its folder"):
        cloudmap.check(load(job_file, model__stored=copy))


def test_a_model_stored_with_the_sources_labels_on_new_classes_is_reused(run, job_file):
    groups = {"soft": [1], "hard": [2, 3, 4, 5, 6]}
    keys = {"covariates__geology__legend": "corine", "properties": {"ph": {}}}
    fitted = run(job_file, **keys, covariates__geology__reclassify=groups)
    index = json.loads((path := Path(fitted, "models/models.json")).read_text())
    next(own for own in index["layers"] if own["name"] == "geology")["legend"] = legend("corine")
    path.write_text(json.dumps(index))
    keys["model__stored"] = fitted.run
    again = run(job_file, **keys, covariates__geology__reclassify=groups)
    assert_same_maps(maps(fitted), maps(again))
    swapped = dict(reversed(groups.items()))
    with pytest.raises(InputError, match="'geology' differs"):
        cloudmap.check(load(job_file, **keys, covariates__geology__reclassify=swapped))


def test_a_stored_model_keeps_the_default_margin_of_its_fit(
    finished, job_file, tmp_path, monkeypatch
):
    def analysed():
        grid = EAST | {"bounds": [501_200, 5_299_000, 501_500, 5_299_300]}
        job = load(job_file, model__stored=copy, grid=grid)
        plan = make_plan(job)
        return next(own.analysed for own in plan.stack.covariates if isinstance(own, Terrain))

    copy = Path(shutil.copytree(finished[1].run, tmp_path / "copy"))
    whole = analysed()
    monkeypatch.setattr(extent, "FREE_PIXELS", 1)
    assert analysed().size < whole.size
    index = json.loads((copy / "models/models.json").read_text())
    del index["bounded_margin"]
    (copy / "models/models.json").write_text(json.dumps(index))
    assert analysed() == whole
