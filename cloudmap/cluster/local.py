"""A cluster on this machine: a scheduler in this process, and one single-threaded worker a core.

Dask's own worker processes import the caller's main script again, which runs an unguarded script
once more. These start from a module of ours, and need no nanny process beside them.
"""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator

import distributed

from cloudmap.cluster.lifetime import Lifetime
from cloudmap.job.cluster import ClusterSection

MOST_RESTARTS = 20
MOST_CRASHES = 3
"""Of the restarts, how many may follow an error of the worker's own rather than a signal."""
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def connect(settings: ClusterSection, lifetime: Lifetime) -> distributed.Client:
    stack = contextlib.ExitStack()
    return lifetime.hold(
        lambda: stack.enter_context(local_client(settings.size, lifetime.fail)),
        lambda _: stack.close(),
    )


@contextlib.contextmanager
def local_client(
    workers: int, failed: Callable[[str], None] | None = None
) -> Iterator[distributed.Client]:
    """``failed`` hears why workers are no longer restarted. By default the client then closes."""
    scheduler = distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    with (
        scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
        contextlib.ExitStack() as stack,
    ):
        for _ in range(workers):
            stack.enter_context(
                _Supervised(scheduler.scheduler_address, failed or (lambda _: client.close()))
            )
        yield client


class _Supervised:
    """A worker process that is started again if it dies, as when the system runs out of memory."""

    def __init__(self, address: str, failed: Callable[[str], None]) -> None:
        self._address, self._failed = address, failed
        self._lock, self._wanted = threading.Lock(), True
        self._process = self._start()

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._wanted = False
            self._process.kill()
        self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        # Its own session keeps Ctrl-C from reaching it; it ends when our end of its input closes.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "cloudmap.cluster.worker", self._address],
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _watch(self) -> None:
        crashes = 0
        for _ in range(MOST_RESTARTS):
            with self._process:  # closes its pipe once it has ended
                crashes += self._process.wait() >= 0
            with self._lock:
                if not self._wanted:
                    return
                if crashes == MOST_CRASHES:
                    return self._failed(
                        f"A local worker cannot start or keeps failing (exit status "
                        f"{self._process.returncode}). Its own error is printed above."
                    )
                try:
                    self._process = self._start()
                except OSError as error:
                    return self._failed(f"A local worker cannot be started again ({error}).")
        self._failed(
            f"A local worker was killed {MOST_RESTARTS} times, most likely for want of memory. "
            "Lower grid.tile or cluster.workers."
        )
