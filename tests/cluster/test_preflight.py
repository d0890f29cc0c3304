"""Each unfit worker is a real process, and joins only after the tasks were submitted."""

import dataclasses
import sys
import sysconfig
import tempfile

import pytest

from cloudmap.cluster.lifetime import in_background
from cloudmap.cluster.software import installed
from cloudmap.errors import InputError
from cloudmap.store.folder import Folder
from tests.cluster import identities, processes
from tests.cluster.processes import eventually
from tests.cluster.sessions import session

# Without the site module, Python finds the libraries but not an editable install.
WITHOUT_CLOUDMAP = {
    "dask": [sys.executable, "-S", "-m", "dask"],
    "env": {"PYTHONPATH": sysconfig.get_path("purelib")},
}


def refusal(client, output, tmp_path, **worker):
    with session(output, client) as borrowed:
        waiting = in_background(
            lambda: borrowed.map("any", type(tmp_path).touch, [tmp_path / "ran"])
        )
        eventually(lambda: client.cluster.scheduler.tasks or waiting.done())
        with processes.worker(client.scheduler.address, tmp_path / "log", **worker):
            error = waiting.exception(120)
    assert isinstance(error, InputError)
    assert not (tmp_path / "ran").exists()
    return str(error)


def test_a_worker_without_cloudmap(empty, tmp_path):
    message = refusal(empty, tmp_path, tmp_path, **WITHOUT_CLOUDMAP)
    assert "not installed on a worker (No module named 'cloudmap')" in message


def test_a_scheduler_needs_no_cloudmap(tmp_path):
    with (
        processes.scheduler(tmp_path / "scheduler.log", **WITHOUT_CLOUDMAP) as (address, _),
        processes.worker(address, tmp_path / "worker.log"),
        session(tmp_path, kind="address", address=address) as remote,
    ):
        assert remote.map("any", Folder.at, ["s3://a"]) == [Folder("s3://a")]


def test_a_worker_with_another_library_version(empty, tmp_path):
    (record := tmp_path / "site" / "shapely-1.8.5.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: shapely\nVersion: 1.8.5\n")
    message = refusal(empty, tmp_path, tmp_path, env={"PYTHONPATH": str(record.parent)})
    assert "A worker has shapely 1.8.5 (here 2." in message


def test_a_scheduler_with_another_dask(empty, tmp_path, monkeypatch):
    monkeypatch.setitem(installed().versions, "distributed", "2024.1.0")
    with (
        session(tmp_path, empty) as borrowed,
        pytest.raises(InputError, match=r"The scheduler has distributed .* \(here 2024.1.0\)"),
    ):
        borrowed.map("any", abs, [1])


def test_other_code_under_the_same_version():
    here = installed()
    copy = dataclasses.replace(here, place=("pod", "/opt"))
    assert here.differences(copy) == []
    assert "other code" in here.differences(dataclasses.replace(copy, code="stale"))[0]


def test_a_worker_that_may_read_but_not_write(empty, bucket, tmp_path):
    readonly = identities.limited_to("job", bucket)
    message = refusal(empty, f"{bucket}/inputs/out", tmp_path, env=readonly)
    assert f"cannot use the output {bucket}/inputs/out (Access Denied" in message


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_on_another_disk(empty, tmp_path, monkeypatch):
    # This path leads each process to its own working folder.
    (ours := tmp_path / "ours").mkdir()
    monkeypatch.chdir(ours)
    monkeypatch.setattr(tempfile, "tempdir", "/proc/self/cwd")
    with processes.worker(empty.scheduler.address, tmp_path / "log"):
        empty.wait_for_workers(1, timeout=120)
        with session("s3://any/out", empty) as borrowed:
            assert not borrowed.shares_files
        with (
            session("/proc/self/cwd/out", empty) as borrowed,
            pytest.raises(InputError, match="does not see the files"),
        ):
            borrowed.map("any", abs, [1])
    assert not (tmp_path / "out").exists()


def test_a_fit_worker_is_pinned_to_one_thread_and_leaves_no_probe(empty, bucket, s3, tmp_path):
    def threads(_):
        import scipy.linalg  # noqa: F401 (it brings a second BLAS)
        import threadpoolctl

        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    two = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    with processes.worker(empty.scheduler.address, tmp_path / "log", two):
        empty.wait_for_workers(1, timeout=120)
        with session(f"{bucket}/out", kind="address", address=empty.scheduler.address) as remote:
            assert remote.shares_files
            assert remote.map("any", threads, [0]) == [{1}]
            with pytest.raises(ZeroDivisionError):
                remote.map("secret", lambda url: 1 / 0, ["https://host/a.tif?sig=hidden"])
        eventually(lambda: "ZeroDivisionError" in (tmp_path / "log").read_text())
    assert "hidden" not in (tmp_path / "log").read_text()
    assert [path.rpartition("/")[2] for path in s3.find(bucket)] == [".store-id"]
