"""The engine of one run. Its cluster starts with the first task, so a run without work starts none."""

import importlib
import importlib.util
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cached_property, partial
from typing import Self, TypeVar

import distributed
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from cloudmap.cluster import manifest
from cloudmap.cluster.lifetime import Lifetime
from cloudmap.cluster.preflight import SAME_IMAGE, Admission, check_dask, sees_our_files
from cloudmap.cluster.progress import Progress
from cloudmap.cluster.watch import LOST, Watch
from cloudmap.covariates.engine import Bundles, Item, Light, Result
from cloudmap.covariates.remote import Workers
from cloudmap.covariates.retries import persist
from cloudmap.errors import CloudmapError, InputError
from cloudmap.job.cluster import ClusterSection
from cloudmap.store.folder import Folder

_EXTRA_MODULES = {"gateway": "dask_gateway", "kubernetes": "kr8s"}
T = TypeVar("T")


def check_cluster(settings: ClusterSection, output: Folder) -> None:
    """Raise InputError for whatever shows without reaching the cluster."""
    if not settings.is_remote:
        return
    if output.is_local:
        raise InputError(
            f"The output {output.url} is on this machine, where the workers of a {settings.kind} "
            "cluster cannot write. Use an s3:// output, or --set cluster.kind=local."
        )
    if not importlib.util.find_spec(_EXTRA_MODULES[settings.kind]):
        raise InputError(
            f'cluster.kind = "{settings.kind}" needs a client that is not installed. '
            f"Install cloudmap with its extra [{settings.kind}]."
        )
    if settings.kind == "kubernetes":
        manifest.dask_cluster(settings)


class Session:
    """Runs tasks on the caller's client, or else on the job's cluster. ``tasks`` counts them by label.

    Leaving it shuts down what it started, cancels its tasks, and ends the waits of all threads.
    """

    def __init__(
        self,
        settings: ClusterSection,
        output: Folder,
        progress: Progress,
        client: distributed.Client | None = None,
    ) -> None:
        if client is None:
            check_cluster(settings, output)
        elif not isinstance(client, distributed.Client) or client.asynchronous:
            raise InputError(
                "client is not a blocking distributed.Client. Pass cluster.get_client()."
            )
        self.progress = progress
        self.tasks: Counter[str] = Counter()
        self._settings, self._output, self._client = settings, output, client
        self._kind = "client" if client else settings.kind
        self._lifetime, self._lock = Lifetime(progress.note), threading.RLock()
        self._watch: Watch | None = None
        self._workers: Workers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lifetime.close()

    @cached_property
    def shares_files(self) -> bool:
        """Whether workers can read this machine's files. Starts no cluster, and runs no task."""
        if self._kind in _EXTRA_MODULES:
            return False
        # With a local output, a worker that does not share it is refused before its first task.
        return self._kind == "local" or self._output.is_local or self._ask(sees_our_files)

    @property
    def slots(self) -> int:
        """About how many tasks run at once."""
        known = self._client is None or self._kind == "local"
        threads = {} if known else self._ask(distributed.Client.nthreads)
        return max(sum(threads.values()), self._settings.size)

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        if isinstance(task, Light) and len(items) > 1 and len(items) > (slots := self.slots):
            bundles = Bundles(items, slots)
            return [result for own in self.map(label, task.together, bundles) for result in own]
        if not items:
            return []
        with self._lock:
            workers = self._workers = self._workers or self._ask(self._engine)
            self.tasks[label] += len(items)
        self.progress.expect(label, len(items))
        try:
            return self._ask(lambda _: workers.map(label, task, items))
        except distributed.KilledWorker:
            raise CloudmapError(
                f"Workers keep dying in the {label} stage, most likely for want of memory. "
                "Lower grid.tile or cluster.workers, or give the workers more."
            ) from None
        except ImportError as error:
            raise InputError(
                f"cloudmap, or a library that it needs, is not installed on a worker ({error}). "
                + SAME_IMAGE
            ) from None

    def _ask(self, question: Callable[[distributed.Client], T]) -> T:
        """Use the client, connected if need be, for no longer than the cluster is alive."""
        with self._lock:
            if self._watch is None:
                self._lifetime.wait(self._connect, self._late)
        assert self._client
        assert self._watch
        try:
            return self._lifetime.wait(partial(question, self._client), self._watch.overdue)
        except (CancelledError, ClosedClientError, CommClosedError):
            raise CloudmapError(LOST) from None

    def _late(self, waited: float) -> str | None:
        if waited < self._settings.timeout:
            return None
        return (
            f"The cluster did not start within {self._settings.timeout:g} s (cluster.timeout). "
            "Look at its scheduler's log and its quota, or allow more time."
        )

    def _connect(self) -> None:
        try:
            if self._client is None:
                # Each kind is a module, whose libraries load only now.
                kind = importlib.import_module(f"cloudmap.cluster.{self._kind}")
                self._client = kind.connect(self._settings, self._lifetime)
            if self._client.status != "running":
                raise CloudmapError(LOST)
            if self._kind != "local":
                check_dask(self._client)
        except Exception as error:
            # Threads that wait their turn must not each start a cluster of their own.
            self._lifetime.fail(error)
            raise
        self._watch = Watch(self._client, self._settings.timeout, self._lifetime)

    def _engine(self, client: distributed.Client) -> Workers:
        admit = None if self._kind == "local" else persist(partial(Admission.to, self._output))
        return self._lifetime.hold(partial(Workers, client, self._finished, admit), Workers.stop)

    def _finished(self, label: str) -> None:
        assert self._watch
        self._watch.worked()
        self.progress.advance(label)
