"""Run tasks whose small results are stored under the task's own key."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import cloudmap
from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.engine import Engine
from cloudmap.models import learner
from cloudmap.store.shelf import Stored, absent


class Task(Protocol):
    """A frozen dataclass whose fields are all that its result depends on."""

    def run(self) -> Mapping[str, Any]: ...


class Results:
    """The results of one stage."""

    def __init__(self, stage: str, workspace: Workspace, engine: Engine) -> None:
        self._stage, self._workspace, self._engine = stage, workspace, engine

    def address(self, *recipe: object) -> Stored:
        return self._workspace.stored(self._stage, cloudmap.__version__, learner.VERSION, *recipe)

    def complete(self, tasks: Iterable[Task]) -> None:
        """Run those whose result is not stored yet; equal tasks only once."""
        unique = {self.address(task): task for task in tasks}
        missing = absent(unique)
        self._engine.map(self._stage, _run, [pair for pair in unique.items() if pair[0] in missing])


def _run(pair: tuple[Stored, Task]) -> None:
    stored, task = pair
    stored.put(task.run())
