"""Notice when a cluster can no longer work. Dask itself would wait for ever."""

import contextlib
import time

import distributed

from cloudmap.cluster.lifetime import Lifetime, in_background

RESUME = "Finished work is kept: run again to resume."
LOST = f"The connection to the scheduler was lost, or it cancelled the run's tasks. {RESUME}"


class Watch:
    """Remembers when the scheduler last answered, and last had a worker that takes tasks."""

    def __init__(self, client: distributed.Client, timeout: float, lifetime: Lifetime) -> None:
        self._client, self._timeout, self._lifetime = client, timeout, lifetime
        self._answered = self._worked = time.monotonic()
        self._paused = False
        in_background(self._poll)

    def worked(self) -> None:
        self._answered = self._worked = time.monotonic()

    def overdue(self, waited: float) -> str | None:
        """Why a call that has waited for so many seconds should give up, if it should."""
        if self._client.status != "running":
            return LOST
        if min(waited, time.monotonic() - self._worked) < self._timeout:
            return None
        span = f"for {self._timeout:g} s (cluster.timeout)"
        if time.monotonic() - self._answered > self._timeout / 2:
            return f"The scheduler has not answered {span}. {RESUME}"
        if self._paused:
            return (
                f"Every worker has been paused for want of memory {span}. "
                f"Lower grid.tile, or give the workers more. {RESUME}"
            )
        return (
            f"The cluster has had no worker {span}. Look at its quota, its capacity and the "
            f"workers' logs, or allow more time. {RESUME}"
        )

    def _poll(self) -> None:
        period = min(self._timeout / 8, 5.0)
        while True:
            self._lifetime.pause(period)
            if time.monotonic() - self._worked >= period:
                with contextlib.suppress(OSError):
                    self._look()

    def _look(self) -> None:
        # Asked first, because scheduler_info repeats its last answer when it gets none.
        present = self._client.nthreads()
        self._answered = time.monotonic()
        workers = self._client.scheduler_info(n_workers=-1)["workers"] if present else {}
        paused = [worker.get("status") == "paused" for worker in workers.values()]
        self._paused = bool(paused) and all(paused)
        if not all(paused):
            self.worked()
