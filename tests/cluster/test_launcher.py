import os
import subprocess
import sys

import psutil
import pytest
from rasterio.env import get_gdal_config

from cloudmap.cluster import launcher, nursery
from cloudmap.cluster.local import local_client
from cloudmap.store.cog import CACHE_BYTES
from tests.cluster.processes import eventually

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def workers(client, count, but=()):
    def found():
        pids = set(client.run(os.getpid, on_error="ignore").values())
        return len(pids - set(but)) == count and pids

    return eventually(found)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_worker_is_replaced_alone_and_a_killed_nursery_with_all_its_workers():
    with local_client(2) as client:
        killed, spared = workers(client, 2)
        os.kill(killed, 9)
        second = workers(client, 2, but=[killed])
        assert spared in second
        psutil.Process(spared).parent().kill()
        third = workers(client, 2, but=second)
        eventually(lambda: all(map(gone, second)))
    assert all(map(gone, third))


def test_a_worker_that_keeps_crashing_is_given_up():
    reasons = []
    with local_client(1, reasons.append) as client:
        crash = client.submit(os._exit, 5)
        assert "exit status 5" in eventually(lambda: reasons)[0]
        del crash


def test_a_cluster_takes_the_nursery_that_was_started_ahead(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    before = set(psutil.Process().children())
    with launcher.ahead():
        (early,) = set(psutil.Process().children()) - before
        with local_client(1) as client:
            assert client.submit(os.getppid).result() == early.pid
    with launcher.ahead():
        launcher.dismiss()
        assert set(psutil.Process().children()) == before
    with launcher.ahead():
        pass
    assert set(psutil.Process().children()) == before


@pytest.mark.skipif(not nursery.FORKS, reason="nothing is loaded before a worker starts")
def test_what_is_loaded_before_the_fork_starts_no_thread_and_opens_no_socket():
    modules = ", ".join(nursery.NEEDED + nursery.LIKELY_NEEDED)
    script = f"import psutil, {modules}; p = psutil.Process(); print(p.num_threads(), p.net_connections())"
    found = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | launcher.ONE_THREAD, text=True
    )
    assert found == "1 []\n"


def test_workers_start_where_there_is_no_fork(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import os; vars(os).pop('fork')")
    monkeypatch.syspath_prepend(tmp_path)
    with local_client(1) as client:
        assert client.submit(lambda: hasattr(__import__("os"), "fork")).result(120) is False


def test_a_worker_keeps_gdals_cache_small_between_reads(client):
    assert client.submit(lambda: get_gdal_config("GDAL_CACHEMAX")).result() == CACHE_BYTES
