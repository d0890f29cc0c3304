"""OpenTofu with mocked providers, and the S3 policies as MinIO enforces them. No AWS account is used."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.cluster import identities
from tests.cluster.processes import ROOT, tool

RUN = "outputs/farm/runs/1"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    """Runs a tool in a copy of the module, whose providers come from conda-forge's packages."""
    folder, kit = tmp_path_factory.mktemp("tofu"), Path(tool("tofu", "tofu")).parents[1]
    for part in ("infra", "deploy"):
        leave = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
        shutil.copytree(ROOT / part, folder / part, ignore=leave)
    offline = {
        "TF_CLI_CONFIG_FILE": os.devnull,
        "CHECKPOINT_DISABLE": "1",
        "TFLINT_DISABLE_VERSION_CHECK": "1",
        "KUBECONFIG": os.devnull,
    }

    def run(name, *arguments):
        done = subprocess.run(
            [tool("tofu", name), *arguments],
            cwd=folder / "infra" / "aws",
            env=os.environ | offline,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # They are filed under Terraform's registry, and OpenTofu looks under its own.
    host = re.search(r"provider\[([^/]+)/", run("tofu", "providers"))[1]
    with tempfile.TemporaryDirectory(dir=kit) as mirror:
        shutil.copytree(
            next((kit / "plugins").iterdir()), Path(mirror, host), copy_function=os.link
        )
        run("tofu", "init", "-backend=false", f"-plugin-dir={mirror}")
        yield run


def test_it_is_valid_and_tidy(module):
    assert "is valid" in module("tofu", "validate", "-no-color")
    assert module("tofu", "fmt", "-check", "-recursive") == ""
    assert module("tflint") == ""


def test_its_own_tests_pass(module):
    assert re.search(r"[1-9]\d* passed, 0 failed", module("tofu", "test", "-no-color"))


def allowed(action, *arguments):
    try:
        action(*arguments)
    except PermissionError:
        return False
    return True


def test_a_consumer_reads_the_catalog_and_the_maps_and_nothing_else(s3, bucket):
    public = {
        "outputs/farm/catalog.json",
        f"{RUN}/maps/ph_mean.tif",
        f"{RUN}/maps/maps.zarr/.zattrs",
    }
    private = {
        *(
            f"{RUN}/{name}"
            for name in ("samples.csv", "cv.csv", "report.html", "models/maps/a.npz")
        ),
        *("inputs/samples.csv", "outputs/farm/cache/inputs/a/files/catalog.json"),
    }
    s3.pipe({f"{bucket}/{key}": b"x" for key in public | private})
    fs = identities.file_system(identities.limited_to("consumer", bucket))
    assert {key for key in public | private if allowed(fs.cat_file, f"{bucket}/{key}")} == public
    assert len(fs.ls(f"{bucket}/{RUN}/maps")) == 2
    assert not allowed(fs.ls, f"{bucket}/{RUN}")
    assert not allowed(fs.pipe_file, f"{bucket}/{RUN}/maps/ph_mean.tif", b"y")
    assert not allowed(fs.rm_file, f"{bucket}/outputs/farm/catalog.json")


def test_a_job_cannot_change_its_inputs(s3, bucket):
    s3.pipe(f"{bucket}/inputs/dem.tif", b"x")
    fs = identities.file_system(identities.limited_to("job", bucket))
    assert fs.cat_file(f"{bucket}/inputs/dem.tif") == b"x"
    assert not allowed(fs.pipe_file, f"{bucket}/inputs/dem.tif", b"y")
    assert not allowed(fs.rm_file, f"{bucket}/inputs/dem.tif")
