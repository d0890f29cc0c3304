"""The order of the stages, and how long each took."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator

from cloudmap.cluster.session import Session

STAGES = ("ingest", "derive", "sample", "fit", "predict", "publish")

Times = dict[str, dict[str, float]]


class Clock:
    def __init__(self, until: str) -> None:
        self.started = datetime.datetime.now(datetime.UTC)
        self.stages: Times = {}
        self._until = until

    def planned(self) -> None:
        """Count the time so far as planning."""
        seconds = (datetime.datetime.now(datetime.UTC) - self.started).total_seconds()
        self.stages["plan"] = {"seconds": round(seconds, 3), "tasks": 0}

    def reaches(self, stage: str) -> bool:
        return STAGES.index(stage) <= STAGES.index(self._until)

    @contextlib.contextmanager
    def stage(self, name: str, session: Session) -> Iterator[Callable[[], Times]]:
        """Time a stage. Yields a function that gives all the times so far, this stage's included."""
        start, tasks_before = time.perf_counter(), session.tasks.total()
        earlier = self.stages.get(name, {"seconds": 0, "tasks": 0})

        def so_far() -> Times:
            seconds = round(earlier["seconds"] + time.perf_counter() - start, 3)
            tasks = earlier["tasks"] + session.tasks.total() - tasks_before
            return self.stages | {name: {"seconds": seconds, "tasks": tasks}}

        try:
            yield so_far
        finally:
            self.stages = so_far()
        took = self.stages[name]
        if tasks := took["tasks"]:
            text = f"{name}: {tasks:,} task{'s' * (tasks > 1)} in {took['seconds']:.1f} s"
            session.progress.note(text, stage=name, **took)
