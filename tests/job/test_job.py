import contextlib
import json
import re
import tomllib

import numpy as np
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st

import cloudmap
from cloudmap.demo.files import JOB
from cloudmap.errors import InputError
from cloudmap.job.load import parse_settings
from tests.jobs import small_job_file
from tests.rasters import write

GRID = {"crs": "EPSG:32633", "resolution": 30, "bounds": [500_000, 5_297_900, 502_700, 5_300_000]}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return small_job_file(tmp_path_factory.mktemp("job"))


def test_paths_start_at_the_job_file_but_settings_at_the_working_folder(
    path, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    job = cloudmap.Job.load(
        path, parse_settings(["output=out/a b", "grid.tile=64", 'samples.depths=["0-5"]'])
    )
    assert (job.output, job.samples.path) == (
        str(tmp_path / "out/a b"),
        str(path.parent / "samples.csv"),
    )
    assert (job.grid.tile, job.samples.depths) == (64, ((0, 5),))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ouput": "x"}, "'ouput' is not a known key. Did you mean 'output'?"),
        (
            {"covariates.ndvi.sorce": "x"},
            "covariates.ndvi: 'sorce' is not a known key. Did you mean 'source'?",
        ),
        ({"covariates.ndvi.kind": "categoric"}, "Did you mean 'categorical'?"),
        ({"covariates.ndvi.source": "/no/such.tif"}, "covariates.ndvi: /no/such.tif was not found"),
        ({"covariates.ndvi.source": "/no/*.tif"}, "No file matches /no/*.tif"),
        ({"covariates.x": {"source": "{dem}"}}, "would be named 'x'"),
        ({"covariates": {}}, "has no covariates"),
        ({"grid.tile": "big"}, "grid.tile: this should be a valid integer"),
        ({"grid.resolution": 30}, "like sets the crs, resolution and bounds"),
        ({"grid": GRID | {"crs": "EPSG:4326"}}, "is not projected in metres"),
        ({"grid": GRID | {"crs": "EPSG:2263"}}, "is not projected in metres"),
        ({"grid": GRID | {"crs": "UTM33"}}, "grid.crs: 'UTM33' is not a known coordinate system"),
        ({"grid": GRID | {"resolution": 0.0008}}, "0.0008 degrees would be about 89"),
        ({"grid": GRID | {"bounds": [0, 0, 1e9, 1e9]}}, "the limit is 100,000,000,000"),
        ({"grid": GRID | {"bounds": [0, 0, 1e6, 1e6], "tile": 8}}, "Raise grid.tile"),
        ({"grid": GRID | {"bounds": [15, 47, 16, 48]}}, "180 of 180 rows lie outside the grid"),
        (
            {"grid": GRID | {"bounds": [0, 0, 90, 90]}, "samples": None, "properties": {}},
            "does not overlap the grid",
        ),
        ({"samples.depths": [[5, 0]]}, "samples.depths.0: [5, 0] is not a depth"),
        ({"samples.depths": [[200, 300]]}, "leaves 0 sites for ph at 200-300cm"),
        ({"samples.top": None, "samples.bottom": None}, "properties.ph has no depths"),
        ({"properties.ph.bounds": [7, 14]}, "column 'ph'"),
        ({"properties.soc.transform": "logit"}, "properties.soc: The logit transform needs"),
        ({"properties.PH": {}}, "2 names would all be written as 'ph'"),
        ({"properties.ph.column": "pH_water"}, "has no column 'pH_water'"),
        (
            {"derived.d.expression": "ph - sock"},
            "derived.d: 'sock' is not a property. Did you mean 'soc'?",
        ),
        ({"validation.column": "from_cm"}, "has 1 different values"),
        ({"model.kind": "tree"}, "model.kind: this should be 'gp', 'forest' or 'ensemble'"),
        ({"output": "{dem}"}, "dem.tif is a file"),
        ({"output": "https://example.org/maps"}, "cannot be written over http"),
        ({"output.deep": 1}, "output is a value, not a table"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_found_before_any_work_and_explained(path, settings, message):
    settings = json.loads(json.dumps(settings).replace("{dem}", str(path.parent / "dem.tif")))
    with pytest.raises(InputError, match=re.escape(message)):
        cloudmap.run(cloudmap.Job.load(path, settings), until="derive")
    assert not (path.parent / "output").exists()


@pytest.mark.parametrize("crs", [32633, "32633", "epsg:32633", "WGS 84 / UTM zone 33N"])
def test_a_crs_is_stored_as_gdal_knows_it(path, crs):
    assert cloudmap.Job.load(path, {"grid": GRID | {"crs": crs}}).grid.crs == "EPSG:32633"


def test_a_missing_bucket_is_named(path, s3):
    with pytest.raises(InputError, match="s3://no-such-bucket/a cannot be used"):
        cloudmap.check(cloudmap.Job.load(path, {"output": "s3://no-such-bucket/a"}))


def test_a_grid_like_a_raster_in_degrees_is_refused_with_one_that_works(path, tmp_path):
    degrees = write(
        tmp_path / "a.tif",
        np.ones((40, 60), np.uint8),
        Affine(1e-3, 0, 14.99, 0, -1e-3, 47.86),
        "EPSG:4326",
    )
    with pytest.raises(InputError, match="not projected in metres") as caught:
        cloudmap.check(cloudmap.Job.load(path, {"grid.like": degrees}))
    pasted = tomllib.loads(str(caught.value).partition("\n\n")[2])
    plan = cloudmap.check(cloudmap.Job.load(path, pasted))
    assert plan.grid.height * plan.grid.width == pytest.approx(2400, rel=0.15)
    assert {own.kept for own in plan.samples} == {60}


def test_the_resolved_job_holds_no_signature(path):
    job = cloudmap.Job.load(
        path, {"covariates.ndvi.source": "https://me:SECRET@host/a.tif?sig=SECRET"}
    )
    assert job.resolved()["covariates"]["ndvi"]["source"] == ["https://host/a.tif"]
    assert "SECRET" not in repr(job) + str(job)


VALUES = st.recursive(
    st.sampled_from(
        [
            0,
            -1,
            2,
            1e300,
            float("nan"),
            float("inf"),
            0.5,
            True,
            "",
            "x",
            "auto",
            "0-5",
            "\0",
            "s3:/",
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["x", "kind", "source"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def keys(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        yield from keys(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


@settings(max_examples=400)
@given(data=st.data())
def test_any_value_under_any_key_is_planned_or_refused(path, data):
    # No address is tried, since it could name any host.
    known = [
        key for key in keys(cloudmap.Job.load(path).resolved()) if not key.startswith("cluster")
    ]
    setting = {data.draw(st.sampled_from(known)): data.draw(VALUES)}
    with contextlib.suppress(InputError):
        assert cloudmap.check(cloudmap.Job.load(path, setting)).grid.tiles > 0


@given(st.integers(0, len(JOB)), st.integers(0, 5), st.text('[]"=\n.#{\\', max_size=3))
def test_a_mangled_job_file_is_loaded_or_refused(path, start, length, insert):
    path.with_name("mangled.toml").write_text(JOB[:start] + insert + JOB[start + length :])
    with contextlib.suppress(InputError):
        assert cloudmap.Job.load(path.with_name("mangled.toml")).output


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mask": {"source": "q.tif", "keep": ["x"]}}, "mask.keep.0: this should be a valid int"),
        ({"kind": "series", "day": {"sorce": "x"}}, "day: 'sorce' is not a known key"),
        ({"kind": "series", "dates": ["x"]}, "dates.0: this should be a valid date"),
        ({"mask": True}, "mask: this should be a table"),
        ({"scale": "x"}, "scale: this should be a valid number"),
    ],
)
def test_one_fault_is_one_line_under_the_users_own_key(path, keys, message):
    with pytest.raises(InputError) as caught:
        cloudmap.Job.load(path, {"covariates": {"P [mg]": {"source": "a.tif", **keys}}})
    assert str(caught.value).startswith(f"{path}: covariates.P [mg].{message}")


def test_a_password_in_a_key_is_not_shown(path):
    stac = {"url": "items.json", "relocate": {"https://me:SECRET@host/data": "mirror"}}
    job = cloudmap.Job.load(path, {"covariates.ndvi": {"stac": stac}})
    assert "SECRET" not in json.dumps(job.resolved()) + repr(job.covariates)
