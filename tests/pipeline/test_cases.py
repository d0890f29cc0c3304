"""The real jobs, as they stand."""

import numpy as np
import pytest

import cloudmap
from tests.jobs import assert_same_maps, maps, tasks

# Sites, and the explained variance of ranger's forest on the same folds.
CASES = {
    "meuse-zinc": (155, 0.734),
    "edgeroi-ph": (332, 0.546),
    "edgeroi-clay": (301, 0.595),
    "edgeroi-soc": (321, 0.171),
    "ebergoetzen-sand": (2776, 0.688),
}


def run(data, client, name, output):
    return cloudmap.run(
        cloudmap.Job.load(data / f"cases/{name}.toml", {"output": output}), client, progress=False
    )


@pytest.mark.parametrize("name", CASES)
def test_a_case_runs_to_s3_and_is_about_as_good_as_a_forest(data, client, bucket, name):
    (score,) = run(data, client, name, bucket).scores
    assert (score["design"], score["n"]) == ("column", CASES[name][0])
    assert score["explained_variance"] > CASES[name][1] - 0.03
    assert 0.85 < score["interval_coverage"] < 0.95


def test_a_disk_and_s3_give_the_same_maps(data, client, bucket, tmp_path):
    assert_same_maps(
        *(maps(run(data, client, "meuse-zinc", output)) for output in (tmp_path, bucket))
    )


def test_raw_horizons_in_three_coordinate_systems_become_maps(data, client, tmp_path):
    done = run(data, client, "edgeroi-full", tmp_path)
    found = maps(done)
    assert len(found) == 36
    assert np.nanmean(found["ph_0-5cm_mean"]) < np.nanmean(found["ph_15-30cm_mean"])
    assert np.nanmean(found["soc_0-5cm_mean"]) > np.nanmean(found["soc_15-30cm_mean"])
    assert np.nanmin(found["soc_15-30cm_q05"]) >= 0
    assert {score["design"] for score in done.scores} == {"random", "knndm"}
    assert np.mean([score["explained_variance"] for score in done.scores]) > 0.38
    assert tasks(run(data, client, "edgeroi-full", tmp_path)) == set()
