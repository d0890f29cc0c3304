import contextlib
import os

import pytest

from cloudmap.covariates import remote
from cloudmap.covariates.remote import Workers
from tests.cluster.processes import eventually


def test_results_keep_their_order_beyond_the_tasks_in_flight(client, monkeypatch):
    monkeypatch.setattr(remote, "IN_FLIGHT", 3)
    monkeypatch.setattr(remote, "PER_THREAD", 0)
    heard = []
    assert Workers(client, heard.append).map("square", lambda n: n * n, range(10)) == [
        n * n for n in range(10)
    ]
    assert heard == ["square"] * 10


def test_a_failed_task_cancels_the_rest(client, tmp_path):
    def task(_):
        """Whichever starts first fails, and no other ends before the test does."""
        with contextlib.suppress(FileExistsError):
            (tmp_path / "first").mkdir()
            return 1 / 0
        return eventually((tmp_path / "end").exists, 600)

    def scheduled():
        return [key for key in list(client.cluster.scheduler.tasks) if key.startswith("doomed-")]

    workers = Workers(client)
    try:
        with pytest.raises(ZeroDivisionError) as _held:
            workers.map("doomed", task, range(500))
        # The error's traceback keeps the futures, so Dask would not drop their tasks by itself.
        eventually(lambda: not scheduled())
    finally:
        (tmp_path / "end").touch()


def test_a_large_function_is_sent_once_and_outlives_its_workers(client, tmp_path, monkeypatch):
    assets, sent, submit = os.urandom(300_000), [], client.submit
    client.wait_for_workers(2, timeout=120)
    first = set(client.run(os.getpid).values())

    def counting(function, *arguments, **options):
        sent.extend(len(own) for own in arguments if isinstance(own, bytes))
        return submit(function, *arguments, **options)

    def task(n):
        if n >= 2 and os.getpid() in first:
            (tmp_path / str(os.getpid())).touch()
            os.kill(os.getpid(), 9)
        if os.getpid() not in first:  # a new worker must not take all the work from an old one
            eventually(lambda: len(list(tmp_path.iterdir())) == len(first))
        return assets[n]

    monkeypatch.setattr(client, "submit", counting)
    assert Workers(client).map("large", task, range(40)) == list(assets[:40])
    assert len(assets) < sum(sent) < 2 * len(assets)
    assert {int(path.name) for path in tmp_path.iterdir()} == first


@pytest.mark.parametrize(("threads", "most"), [(1, 5), (10, 20)])
def test_large_items_wait_unless_the_cluster_would_idle(client, monkeypatch, threads, most):
    monkeypatch.setattr(remote, "IN_FLIGHT_BYTES", 450_000)
    monkeypatch.setattr(client, "nthreads", lambda: {"worker": threads})
    flying = []
    workers = Workers(client, lambda _: flying.append(len(workers._live) + 1))
    assert workers.map("large", len, [bytes(100_000)] * 40) == [100_000] * 40
    assert max(flying) == most
