"""The engine of one run. Its cluster starts with the first task, so a run without work starts none."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

import distributed

from cloudmap.cluster.local import local_client
from cloudmap.cluster.progress import Progress
from cloudmap.covariates.engine import Item, Result
from cloudmap.covariates.remote import Workers
from cloudmap.errors import CloudmapError, InputError
from cloudmap.job.cluster import ClusterSection
from cloudmap.store.folder import Folder


class Session:
    """Runs tasks on the caller's client, or else on the job's cluster. ``tasks`` counts them by label."""

    def __init__(
        self,
        settings: ClusterSection,
        output: Folder,
        progress: Progress,
        client: distributed.Client | None = None,
    ) -> None:
        self.progress = progress
        self.tasks: Counter[str] = Counter()
        self._settings, self._output, self._client = settings, output, client
        self._stack, self._lock, self._closed = contextlib.ExitStack(), threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        self._stack.close()

    @property
    def slots(self) -> int:
        """About how many tasks run at once."""
        return max(
            sum(self._client.nthreads().values()) if self._client else 0, self._settings.size
        )

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        if not items:
            return []
        with self._lock:
            if self._closed:
                raise CloudmapError("The run has ended.")
            self._client = self._client or self._stack.enter_context(self._connect())
            self.tasks[label] += len(items)
        self.progress.expect(label, len(items))
        try:
            return Workers(self._client, self.progress.advance).map(label, task, items)
        except distributed.KilledWorker:
            raise CloudmapError(
                f"Workers keep dying in the {label} stage, most likely for want of memory. "
                "Lower grid.tile or cluster.workers, or give the workers more."
            ) from None

    def _connect(self) -> contextlib.AbstractContextManager[distributed.Client]:
        if self._settings.kind == "local":
            return local_client(self._settings.size)
        try:
            return distributed.Client(self._settings.address, set_as_default=False)
        except OSError as error:
            raise InputError(
                f"cluster.address cannot be reached ({error}). Start the scheduler, or correct it."
            ) from None
