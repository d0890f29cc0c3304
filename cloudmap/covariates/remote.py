"""The engine on a dask.distributed cluster."""

import itertools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import distributed

from cloudmap.covariates.engine import Item, Result

IN_FLIGHT = 2048
"""Tasks that one call keeps on the scheduler, so that its memory does not grow with the map."""


@dataclass(frozen=True, repr=False)
class _Call:
    """Opaque to Dask, which would search a bare item for keys and print it in a worker's log."""

    task: Callable[[Any], Any]
    item: object

    def __call__(self) -> Any:
        return self.task(self.item)


@dataclass(frozen=True)
class Workers:
    """``finished`` hears the label of each task that ends."""

    client: distributed.Client
    finished: Callable[[str], None] = lambda label: None

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        positions: dict[distributed.Future, int] = {}
        results: list[Any] = [None] * len(items)
        waiting = enumerate(items)
        running = distributed.as_completed(loop=self.client.loop)

        def submit(count: int) -> None:
            for position, item in itertools.islice(waiting, count):
                future = self.client.submit(_Call(task, item), key=f"{label}-{uuid.uuid4().hex}")
                positions[future] = position
                running.add(future)

        try:
            submit(IN_FLIGHT)
            for future in running:
                results[positions.pop(future)] = future.result()
                self.finished(label)
                submit(1)
        finally:
            if positions:
                self.client.cancel(list(positions))
        return results
