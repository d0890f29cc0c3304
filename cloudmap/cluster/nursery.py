"""The parent of the local workers, which ``launcher`` runs as a process of its own.

It loads libraries until its input gives a scheduler's address and a number of workers. On Linux it
then forks them, so that they share what is loaded. It replaces those that die, as when the system
runs out of memory, and ends with them all when its input gives an empty line or closes.
"""

import asyncio
import gc
import importlib
import logging
import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
from concurrent.futures import Future
from typing import Any, NoReturn

from cloudmap.cluster.launcher import KILLED_TOO_OFTEN, MOST_RESTARTS, UNWATCHED

MOST_CRASHES = 3
"""Of a worker's restarts, how many may follow an error of its own rather than a signal."""
FORKS = hasattr(os, "fork") and sys.platform != "darwin"
"""macOS's system libraries do not survive a fork, and Windows has none."""
NEEDED = ("distributed", "cloudmap.pipeline.run")
LIKELY_NEEDED = (
    *("numba", "scipy.special", "scipy.linalg", "numba.np.arraymath"),
    *("scipy.spatial", "scipy.optimize", "cloudmap.models.process.fit"),
)
"""In the order of a run's needs. None may start a thread or open a connection as it loads."""


class _Nursery:
    def __init__(self) -> None:
        self._context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
        self._order: Future[list[str]] = Future()
        self._starting = threading.Lock()
        self._workers: dict[Any, list[int]] = {}
        """Each process, with the exit statuses of those that it replaces."""

    def run(self) -> NoReturn:
        # Workers inherit standard input, and hang as they start if a thread here is reading it.
        orders = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._listen, args=[orders], daemon=True).start()
        for module in NEEDED + LIKELY_NEEDED if FORKS else ():
            if module in NEEDED or not self._order.done():
                importlib.import_module(module)
        gc.freeze()  # or else each worker's collector would copy the pages that they share
        scheduler, count = self._order.result()
        for _ in range(int(count)):
            self._start(scheduler, [])
        while True:
            by_sentinel = {worker.sentinel: worker for worker in self._workers}
            for sentinel in multiprocessing.connection.wait(list(by_sentinel)):
                self._start(scheduler, self._bury(by_sentinel[sentinel]))

    def _listen(self, pipe: int) -> None:
        with open(pipe, "rb", buffering=0) as orders:
            while order := orders.readline().decode().split():
                self._order.set_result(order)
        self._end(0)

    def _start(self, scheduler: str, statuses: list[int]) -> None:
        with self._starting:
            worker = self._context.Process(target=_work, args=[scheduler], daemon=True)
            worker.start()
            self._workers[worker] = statuses

    def _bury(self, worker: Any) -> list[int]:
        with self._starting:
            worker.join()
            statuses = [*self._workers.pop(worker), worker.exitcode]
        if sum(status >= 0 for status in statuses) == MOST_CRASHES:
            self._end(worker.exitcode)
        if len(statuses) == MOST_RESTARTS:
            self._end(KILLED_TOO_OFTEN)
        return statuses

    def _end(self, status: int) -> NoReturn:
        with self._starting:
            for worker in self._workers:
                worker.kill()
            for worker in self._workers:
                worker.join()
            os._exit(status)


def _work(scheduler: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    asyncio.run(_serve(scheduler))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)


async def _serve(scheduler: str) -> None:
    import dask
    import distributed

    from cloudmap.sources import gdal

    gdal.limit_cache()
    dask.config.set(UNWATCHED)
    # A task's failure is the client's to report, once.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    # Tasks keep their results in the store, so Dask has nothing to spill and no reason to pause.
    async with distributed.Worker(
        scheduler, nthreads=1, memory_limit=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()


# Libraries load much, and leave no garbage. A worker that is not forked passes here too.
if __name__ in ("__main__", "__mp_main__"):
    gc.set_threshold(100_000)
if __name__ == "__main__":
    _Nursery().run()
