import json
import os
import re
import signal
import socket
import subprocess
import sys

import pytest
import trustme

from cloudmap.demo.files import write_demo
from cloudmap.errors import InputError
from tests import web
from tests.jobs import QUICK, command

SETTINGS = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]


def test_the_demo_runs_and_then_check_status_and_clean_describe_it(tmp_path):
    done = command("demo", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["run"] == os.path.realpath(tmp_path / "output/latest")
    job = tmp_path / "cloudmap.toml"
    checked = command("check", job).stdout
    assert all(
        words in checked for words in ("240", "320", "250 kept", "geology", "Memory per worker")
    )
    assert (
        json.loads(command("status", job, "--json").stdout)["run"] == json.loads(done.stdout)["run"]
    )
    assert "Removed 0 runs and 0 cached results" in command("clean", job).stdout


def test_the_demo_replaces_no_file(tmp_path):
    (tmp_path / "samples.csv").write_text("mine")
    with pytest.raises(InputError, match=r"samples\.csv exists"):
        write_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "setting", ["grid.tyle=3", "covariates.ndvi.valid_range=[-2,-1]", "nonsense"]
)
def test_bad_input_gives_status_2_and_one_message(job_file, setting):
    done = command("run", job_file, "--set", setting, "--json")
    assert done.returncode == 2, done.stderr
    # A slow machine also tells how far it has come.
    told = re.sub(r"(?m)^ingest: \d+ of \d+ tasks.*\n", "", done.stderr)
    assert told.splitlines() == [f"Error: {json.loads(done.stdout)['error']}"]


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cloudmap", "--help"],
        capture_output=True,
        text=True,
    )
    assert "run" in done.stdout
    assert not {"numpy", "pydantic", "dask"} & {
        line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
    }


def test_a_script_needs_no_main_guard(job_file):
    script = job_file.with_name("script.py")
    script.write_text("import cloudmap\nprint(cloudmap.run('cloudmap.toml', until='derive').run)")
    done = subprocess.run([sys.executable, script], cwd=script.parent, capture_output=True)
    assert done.stdout == b"None\n", done.stderr
    assert len(re.findall(rb"ingest: \d+ tasks in", done.stderr)) == 1


def test_inputs_are_read_over_https(job_file, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "server.pem"
    )
    trusting = os.environ | dict.fromkeys(
        ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GDAL_CURL_CA_BUNDLE"), str(tmp_path / "ca.pem")
    )
    with web.serve(job_file.parent, tmp_path / "server.pem") as url:
        signed = f"covariates.ndvi.source={url}/ndvi.tif?token=SECRET"
        arguments = (
            "run",
            f"{url}/cloudmap.toml",
            *SETTINGS,
            "--set",
            f"output={tmp_path}/out",
            "--set",
            signed,
        )
        done = command(*arguments, env=trusting)
    assert done.returncode == 0, done.stderr
    written = b"".join(
        path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()
    )
    assert b"SECRET" not in written + (done.stdout + done.stderr).encode()
    assert f"{url}/ndvi.tif".encode() in written


HELD_IN_FIT = """
import threading
from cloudmap.cli import main
from cloudmap.cluster.progress import Progress

def hold(progress, label):
    if label == "fit":
        progress.note("Held")
        threading.Event().wait()

Progress.advance = hold
main()
"""
"""The command, but it takes no result after the first fit's, so that it cannot end before a signal."""


def test_sigterm_stops_a_run_cleanly_and_the_next_resumes(job_file):
    arguments = ["run", str(job_file), *SETTINGS, "--log-format", "json"]
    with subprocess.Popen(
        [sys.executable, "-c", HELD_IN_FIT, *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        while json.loads(process.stderr.readline())["message"] != "Held":
            pass
        process.send_signal(signal.SIGTERM)
        lines = [json.loads(line) for line in process.stderr]
    assert (process.returncode, lines[-1]["level"], lines[-1]["message"][:7]) == (
        1,
        "error",
        "Stopped",
    )
    assert (
        json.loads(command("status", job_file, "--json").stdout)["attempts"][0]["state"]
        == "stopped"
    )
    stages = json.loads(command(*arguments, "--json").stdout)["stages"]
    assert stages["derive"]["tasks"] == 0 < stages["publish"]["tasks"]


def test_a_stop_does_not_wait_for_a_server_that_has_stalled(job_file):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        source = f"covariates.ndvi.source=http://127.0.0.1:{silent.getsockname()[1]}/a.tif"
        arguments = [sys.executable, "-m", "cloudmap", "run", job_file, "--set", source]
        with (
            subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process,
            silent.accept()[0],
        ):
            process.send_signal(signal.SIGTERM)
            assert "Stopped" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
