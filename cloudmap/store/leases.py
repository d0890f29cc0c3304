"""Leases: how runs and clean-ups on one output see each other.

Each writes its own file under ``leases/``, renews it while it lives, and only then looks for the
others. So of a run and a clean-up that start together, at least one sees the other. A lease that is
not renewed expires, which assumes that the machines' clocks agree to within a minute.
"""

import contextlib
import datetime
import json
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from cloudmap.errors import LostResultError, redact
from cloudmap.store.folder import Folder

LIFE = 180.0
"""Seconds for which a lease holds after it was written."""
RENEWAL = 10.0
SAFETY = 60.0
"""The holder stops trusting its lease this long before others do."""


def new_id(now: datetime.datetime) -> str:
    """Ids sort by time, and their random end keeps two of one instant apart."""
    return f"{now:%Y%m%dT%H%M%S}-{now.microsecond // 1000:03d}{uuid.uuid4().hex[:5]}"


@dataclass(frozen=True)
class Attempt:
    """What a lease's file says. It stays after the end, until a later attempt of its kind ends.

    ``tasks`` has [done, known] for each stage, and ``cache`` names the results in use.
    """

    id: str
    kind: str
    state: str = "running"
    expires: float = 0.0
    tasks: dict[str, list[int]] = field(default_factory=dict)
    cache: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def live(self) -> bool:
        return self.state == "running" and time.time() < self.expires


def attempts(output: Folder) -> list[Attempt]:
    """Oldest first."""
    folder = output / "leases"
    names = sorted(name for name in folder.names() if name.endswith(".json"))
    return [Attempt(**json.loads(content)) for content in folder.read_many(names) if content]


class Lease:
    """Held for the length of a ``with`` block. ``report`` gives the attempt's changing fields."""

    def __init__(
        self, output: Folder, kind: str, report: Callable[[], dict[str, Any]] = dict
    ) -> None:
        self.attempt = Attempt(new_id(datetime.datetime.now(datetime.UTC)), kind)
        self._output, self._report = output, report
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._lapsed = False

    def __enter__(self) -> Self:
        self._write()
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: object
    ) -> None:
        state = (
            "finished" if error is None else "failed" if isinstance(error, Exception) else "stopped"
        )
        # If the store is what failed, the lease expires by itself.
        with self._lock, contextlib.suppress(Exception):
            self._ended.set()
            self.attempt = replace(
                self.attempt, state=state, error=redact(str(error or "")), **self._report()
            )
            self._leave_record()

    def others(self) -> list[Attempt]:
        """The live ones."""
        return [
            other for other in attempts(self._output) if other.live and other.id != self.attempt.id
        ]

    def confirm(self) -> None:
        """Fail, once, if the lease has lapsed: a clean-up may have removed anything meanwhile."""
        with self._lock:
            if self._overdue():
                self._write()
            lapsed, self._lapsed = self._lapsed, False
        if lapsed:
            raise LostResultError(
                f"The lease on {self._output.url} lapsed, as when a machine sleeps."
            )

    def _overdue(self) -> bool:
        return 0 < self.attempt.expires < time.time() + SAFETY

    def _write(self) -> None:
        renewed = replace(self.attempt, expires=time.time() + LIFE, **self._report())
        self._output.write_json(self._name(renewed), asdict(renewed))
        self._lapsed |= self._overdue()
        self.attempt = renewed

    def _renew(self) -> None:
        while not self._ended.wait(RENEWAL):
            with self._lock, contextlib.suppress(Exception):  # the next renewal may get through
                if not self._ended.is_set():
                    self._write()

    def _leave_record(self) -> None:
        own = self.attempt
        earlier = [
            a for a in attempts(self._output) if a.kind == own.kind and a.id < own.id and not a.live
        ]
        # An attempt that found nothing to do leaves the output as it was.
        if own.state == "finished" and not own.tasks:
            self._output.remove(self._name(own))
            earlier = [other for other in earlier if other.state != "finished"]
        else:
            self._output.write_json(self._name(own), asdict(own))
        for other in earlier:
            self._output.remove(self._name(other))

    @staticmethod
    def _name(attempt: Attempt) -> str:
        return f"leases/{attempt.id}.json"
