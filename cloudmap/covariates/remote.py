"""The engine on a dask.distributed cluster.

Dask is given only bytes and functions of the standard library. So a scheduler needs no cloudmap,
prints no signed URL, and a worker with other versions fails a task instead of dying on it.
"""

import operator
import pickle
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import cloudpickle
import distributed
from dask.task_spec import Task

from cloudmap.covariates.engine import Item, Result
from cloudmap.covariates.retries import persist
from cloudmap.errors import CloudmapError

IN_FLIGHT = 2048
"""Tasks that one call keeps on the scheduler, so that its memory does not grow with the map."""
IN_FLIGHT_BYTES = 64 << 20
"""Likewise for their pickled items, each of which may list the assets of hundreds of dates."""
PER_THREAD = 2
"""Tasks for each of the cluster's threads that are kept there whatever those two limits say."""
BATCH, BATCH_BYTES = 32, 1 << 20
"""Of one message to the scheduler, which costs it far less than a message for each task."""
INLINE_BYTES = 1 << 20
"""The most that one call spends on sending a copy of its function with each item."""


def _run(admit: Callable[[], None] | None, item: bytes, task: bytes) -> Any:
    if admit:
        admit()
    try:
        return persist(lambda: pickle.loads(task)(pickle.loads(item)))
    except CloudmapError as error:
        bare = type(error)(str(error))
    # Dask pickles an error with its context, which may hold a signed URL or fail to unpickle.
    raise bare


class Workers:
    """``finished`` hears the label of each task that ends.

    ``admit`` runs on the worker before each task is unpacked, and raises if the worker is unfit.
    """

    def __init__(
        self,
        client: distributed.Client,
        finished: Callable[[str], None] = lambda label: None,
        admit: Callable[[], None] | None = None,
    ) -> None:
        self._client, self._finished, self._admit = client, finished, admit
        self._lock, self._stopped = threading.Lock(), False
        self._live: set[distributed.Future] = set()
        self._threads, self._counted = 0, float("-inf")

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        sent: dict[distributed.Future, tuple[int, int]] = {}  # each item's position and bytes
        held = 0
        results: list[Any] = [None] * len(items)
        waiting = deque(range(len(items)))
        running = distributed.as_completed(loop=self._client.loop)
        function = self._share(cloudpickle.dumps(task), len(items))

        def next_batch() -> dict[int, bytes]:
            nonlocal held
            batch: dict[int, bytes] = {}
            most = held + BATCH_BYTES
            while waiting and len(batch) < BATCH and held < most:
                if not self._has_room(len(sent) + len(batch), held):
                    break
                position = waiting.popleft()
                batch[position] = cloudpickle.dumps(items[position])
                held += len(batch[position])
            return batch

        def submit() -> None:
            while batch := next_batch():
                futures = self._submit(label, list(batch.values()), function)
                for future, (position, item) in zip(futures, batch.items(), strict=True):
                    sent[future] = position, len(item)
                    running.add(future)

        try:
            submit()
            for future in running:
                position, size = sent[future]
                # Fetching a result is a round trip through the scheduler, and most are None.
                if future.status != "finished" or future.type is not type(None):
                    results[position] = future.result()
                with self._lock:
                    self._live.discard(future)
                del sent[future]
                held -= size
                self._finished(label)
                submit()
        finally:
            self._cancel(set(sent))
        return results

    def stop(self) -> None:
        """Cancel the tasks of every thread's call, and take no more."""
        with self._lock:
            self._stopped, live = True, set(self._live)
        self._cancel(live)

    def _has_room(self, tasks: int, size: int) -> bool:
        """For one more beside the ``tasks`` in flight, whose items have ``size`` bytes."""
        if tasks < IN_FLIGHT and size < IN_FLIGHT_BYTES:
            return True
        if time.monotonic() - self._counted > 1:  # a cluster may grow, but asking is a round trip
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return tasks < PER_THREAD * self._threads

    def _share(self, function: bytes, uses: int) -> bytes | distributed.Future:
        """A large function travels once, as a task: unlike scattered data, it outlives its worker."""
        if uses < 2 or len(function) * uses <= INLINE_BYTES:
            return function
        return self._client.submit(bytes, function, key=f"function-{uuid.uuid4().hex}")

    def _submit(
        self, label: str, items: list[bytes], function: bytes | distributed.Future
    ) -> list[distributed.Future]:
        calls = [pickle.dumps(partial(_run, self._admit, item)) for item in items]
        with self._lock:
            if self._stopped:
                raise CancelledError
            futures = self._client.map(
                operator.call,
                [Task(None, pickle.loads, call) for call in calls],
                [function] * len(calls),
                key=[f"{label}-{uuid.uuid4().hex}" for _ in calls],
                pure=False,
            )
            self._live.update(futures)
        return futures

    def _cancel(self, futures: set[distributed.Future]) -> None:
        with self._lock:
            self._live -= futures
        if futures and self._client.status == "running":
            self._client.cancel(list(futures))
