import json
import tomllib
from pathlib import Path

import jsonschema
import pytest
from pydantic import ValidationError

from cloudmap.demo.files import JOB
from cloudmap.job.job import Job
from cloudmap.job.load import apply_settings
from cloudmap.job.reference import reference
from cloudmap.job.schema import json_schema
from tests.jobs import command

PAGE = Path(__file__).parents[2] / "docs" / "job-file.md"
CHECKER = jsonschema.Draft202012Validator(json_schema())
STAC = {"url": "https://example.org/stac", "collection": "c", "asset": "a"}


def changed(settings):
    table = tomllib.loads(JOB)
    apply_settings(table, settings)
    return table


def test_the_command_prints_a_valid_schema():
    schema = json.loads(command("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema == json_schema()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"samples.crs": 4326},
        {"samples.depths": ["0-5", [5, 15]]},
        {"samples.missing": -9999, "samples.where": {"year": 2009}},
        {"grid.mask": "water.gpkg"},
        {"grid.mask": ["water.gpkg", {"source": "cover.tif", "exclude": [80]}]},
        {"properties.ph.thresholds": 5.5, "validation.designs": "knndm"},
        {"covariates.ndvi.source": ["a.tif", "b.tif"], "covariates.ndvi.kind": "numeric"},
        {"covariates.geology.legend": {"1": "loess"}, "covariates.geology.reclassify": {"a": 1}},
        {"covariates.i": {"index": "ndvi", "red": "r.tif", "nir": ["n.tif"]}},
        {"covariates.s": {"kind": "series", "stac": STAC | {"datetime": 2009}, "mask": False}},
        {"covariates.s": {"kind": "series", "stac": STAC | {"query": {"platform": "terra"}}}},
        {"covariates.c": {"kind": "climate", "precipitation": "p.tif", "period": [1991, 2020]}},
    ],
)
def test_the_schema_takes_the_shorthands_that_a_job_takes(settings):
    Job.model_validate(changed(settings))
    CHECKER.validate(changed(settings))


@pytest.mark.parametrize(
    "settings",
    [
        {"grid.resolutoin": 30},
        {"grid.tile": 4},
        {"model.kind": "kriging"},
        {"covariates.ndvi.kind": "image"},
        {"covariates.ndvi.octaves": 3},
        {"properties.ph.bounds": [0]},
    ],
)
def test_the_schema_refuses_what_a_job_refuses(settings):
    with pytest.raises(ValidationError):
        Job.model_validate(changed(settings))
    assert not CHECKER.is_valid(changed(settings))


def test_the_real_jobs_fit_the_schema(data):
    jobs = sorted((data / "cases").glob("*.toml"))
    assert jobs
    for path in jobs:
        CHECKER.validate(tomllib.loads(path.read_text()))


def test_the_reference_lists_every_key():
    page, schema = reference(), json_schema()
    for table in schema["$defs"].values():
        for key in table.get("properties", ()):
            assert f"| `{key}` |" in page


def test_the_reference_page_is_current():
    remedy = "regenerate it: cloudmap schema --markdown > docs/job-file.md"
    assert PAGE.read_text("utf-8") == reference(), remedy
