"""Start and stop the ``nursery``, the process that keeps the local workers.

Dask's own worker processes import the caller's main script again, which runs an unguarded script
once more. Ours start from a module of their own. This one loads no library, so that a command can
start the nursery first and have both load theirs side by side.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Self

MOST_RESTARTS = 20
KILLED_TOO_OFTEN = 75
"""The nursery's exit status when one worker has used up its restarts."""
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
"""Dask's settings for a cluster without a dashboard, whose samplers would only interrupt the work."""
_HARMLESS = "ignore:resource_tracker"
"""Where workers are not forked, Python reports Blosc's lock as leaked, and then removes it."""


class Launcher:
    """Leaving it waits until every worker has ended."""

    def __init__(self) -> None:
        self._lock, self._wanted = threading.Lock(), True
        self._process = _nursery()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._wanted = False
            self._send(b"\n")  # closing is not enough: a fork of this process would hold the pipe
            with self._process:  # closes the pipe, and waits
                pass

    def launch(self, scheduler: str, workers: int, failed: Callable[[str], None]) -> None:
        """``failed`` hears why workers are no longer restarted."""
        order = f"{scheduler} {workers}\n".encode()
        self._send(order)
        threading.Thread(target=self._watch, args=(order, failed), daemon=True).start()

    def _send(self, order: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it has ended, and its status will say why
            self._process.stdin.write(order)

    def _watch(self, order: bytes, failed: Callable[[str], None]) -> None:
        for _ in range(MOST_RESTARTS):
            status = self._process.wait()
            with self._lock, self._process:  # which closes its pipe
                if not self._wanted:
                    return
                if status == KILLED_TOO_OFTEN:
                    break
                if status >= 0:
                    return failed(
                        f"A local worker cannot start or keeps failing (exit status {status}). "
                        "Its own error is printed above."
                    )
                try:
                    self._process = _nursery()
                except OSError as error:
                    return failed(f"A local worker cannot be started again ({error}).")
                self._send(order)
        failed(
            f"A local worker was killed {MOST_RESTARTS} times, most likely for want of memory. "
            "Lower grid.tile or cluster.workers."
        )


_spares: list[Launcher] = []


@contextlib.contextmanager
def ahead() -> Iterator[None]:
    """For a command: within this block, a nursery loads its libraries before any cluster is asked for.

    This process then only plans and waits, and BLAS threads of its own would spin on the other cores.
    """
    os.environ.update(ONE_THREAD)
    with Launcher() as spare:
        _spares.append(spare)
        try:
            yield
        finally:
            _spares.clear()


def dismiss() -> None:
    """End the nursery that was started ahead, if there is one, for a job that has no use for it."""
    while _spares:
        with _spares.pop():
            pass


def take() -> Launcher:
    return _spares.pop() if _spares else Launcher()


def _nursery() -> subprocess.Popen[bytes]:
    # Its own session keeps Ctrl-C from reaching it; it ends when our end of its input closes.
    return subprocess.Popen(
        [sys.executable, "-P", "-W", _HARMLESS, "-m", "cloudmap.cluster.nursery"],
        env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
