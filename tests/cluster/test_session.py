import os
import signal
import sys
import time

import psutil
import pytest

from cloudmap.cluster.lifetime import in_background
from cloudmap.covariates.engine import Light
from cloudmap.errors import CloudmapError, InputError
from tests.cluster import processes
from tests.cluster.processes import eventually
from tests.cluster.sessions import session
from tests.ports import free_port


def test_no_work_starts_no_cluster(tmp_path):
    before = set(psutil.Process().children())
    with session(tmp_path / "out") as local:
        assert local.map("none", abs, []) == []
        assert local.shares_files
        assert set(psutil.Process().children()) <= before
    with session("s3://b/out", kind="gateway", address=f"http://127.0.0.1:{free_port()}") as remote:
        assert not remote.shares_files
        assert remote.slots == 4


def test_a_local_output_is_refused_for_a_remote_cluster(tmp_path):
    with pytest.raises(InputError, match="Use an s3:// output"):
        session(tmp_path, kind="gateway")


def test_leaving_ends_a_cluster_that_another_thread_started(tmp_path):
    def linger(_):
        (tmp_path / "draft").write_text(str(os.getpid()))
        (tmp_path / "draft").rename(tmp_path / "pid")
        time.sleep(600)

    with session(tmp_path, workers=1) as local:
        waiting = in_background(lambda: local.map("wait", linger, [0]))
        pid = int(eventually((tmp_path / "pid").read_text))
    assert not psutil.pid_exists(pid)
    assert "has ended" in str(waiting.exception(60))


def test_leaving_cancels_its_tasks_but_keeps_a_callers_client(empty, tmp_path):
    with session(tmp_path, empty) as borrowed:
        waiting = in_background(lambda: borrowed.map("wait", abs, [1, 2]))
        eventually(lambda: len(empty.cluster.scheduler.tasks) == 2)
    assert isinstance(waiting.exception(60), CloudmapError)
    eventually(lambda: not empty.cluster.scheduler.tasks)
    assert empty.status == "running"


def test_a_closed_client_is_an_error(empty, tmp_path):
    empty.close()
    with session(tmp_path, empty) as borrowed, pytest.raises(CloudmapError, match="scheduler"):
        borrowed.map("any", abs, [1])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
def test_local_workers_that_cannot_start(tmp_path, monkeypatch):
    (broken := tmp_path / "python").write_text("#!/bin/sh\nexit 7\n")
    broken.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(broken))
    with session(tmp_path, workers=1) as local, pytest.raises(CloudmapError, match="exit status 7"):
        local.map("any", abs, [1])


def test_an_address_where_nothing_listens(tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    with session(tmp_path, kind="address", address=address, timeout=4) as remote:
        for _ in range(2):
            with pytest.raises(InputError, match="cannot be reached"):
                remote.map("any", abs, [1])


def test_no_worker_ever_comes(empty, tmp_path):
    with (
        session(tmp_path, empty, timeout=6) as borrowed,
        pytest.raises(CloudmapError, match="no worker for 6 s"),
    ):
        borrowed.map("any", abs, [1])


def test_a_long_task_is_awaited_but_not_once_all_workers_are_gone(empty, tmp_path):
    with processes.worker(empty.scheduler.address, tmp_path / "log"):
        empty.wait_for_workers(1, timeout=120)
        with session(tmp_path, empty, timeout=6) as borrowed:
            assert borrowed.map("long", time.sleep, [7]) == [None]
            with pytest.raises(CloudmapError, match="no worker for 6 s"):
                borrowed.map("fatal", os._exit, [1])


def test_workers_that_are_all_paused(empty, tmp_path):
    no_room = {"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "0.000001"}
    with processes.worker(empty.scheduler.address, tmp_path / "log", no_room):
        eventually(lambda: empty.cluster.scheduler.workers and not empty.cluster.scheduler.running)
        eventually(lambda: "Pausing" in (tmp_path / "log").read_text())
        with (
            session(tmp_path, empty, timeout=6) as borrowed,
            pytest.raises(CloudmapError, match="paused for want of memory"),
        ):
            borrowed.map("any", abs, [1])


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_scheduler_that_freezes_and_one_that_is_killed(tmp_path):
    with processes.scheduler(tmp_path / "log") as (address, process):
        for fault, timeout, message in [
            (signal.SIGSTOP, 8, "has not answered"),
            (signal.SIGKILL, 600, "connection to the scheduler was lost"),
        ]:
            with session(tmp_path, kind="address", address=address, timeout=timeout) as remote:
                waiting = in_background(lambda own=remote: own.map("any", abs, [1]))
                eventually(lambda own=remote: own.tasks)
                process.send_signal(fault)
                error = waiting.exception(120)
                process.send_signal(signal.SIGCONT)
            assert isinstance(error, CloudmapError)
            assert message in str(error)


def test_waiting_tasks_share_dask_tasks_evenly_and_run_side_by_side(client, tmp_path):
    def meet(item):
        """Ends only if the item's neighbour in the same share has begun."""
        (tmp_path / str(item)).touch()
        return eventually((tmp_path / str(item ^ 1)).exists) and item

    client.wait_for_workers(2, timeout=120)
    with session(tmp_path, client, workers=2) as borrowed:
        assert borrowed.map("wait", Light(meet, True), range(16)) == list(range(16))
        assert borrowed.map("few", Light(abs, True), [-1, -2]) == [1, 2]
        assert borrowed.tasks == {"wait": 4, "few": 2}
