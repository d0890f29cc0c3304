from pathlib import Path

import pytest

import cloudmap
from tests import jobs
from tests.report.names import CLASS, COVARIATE, FORMULA, SCRIPT, UNIT


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """Two properties at two depths, under names that would be code if anything ran them."""
    path = jobs.small_job_file(tmp_path_factory.mktemp("private-folder"))
    properties = {
        SCRIPT: {"column": "ph", "thresholds": 6},
        FORMULA: {"column": "soc", "unit": UNIT},
    }
    classes = {
        "kind": "categorical",
        "source": path.with_name("geology.tif"),
        "legend": {"1": CLASS},
    }
    return jobs.load(
        path,
        properties=properties,
        covariates={"ndvi": {"source": path.with_name("ndvi.tif")}, COVARIATE: classes},
        samples__depths=[[0, 5], [5, 15]],
        validation__designs=["random", "knndm"],
    )


@pytest.fixture(scope="session")
def run(job, client):
    return cloudmap.run(job, client, progress=False)


@pytest.fixture(scope="session")
def folder(run):
    return Path(run.run)
