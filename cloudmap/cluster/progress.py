"""Progress on standard error: bars with the time left, plain lines in a log, or lines of JSON."""

import datetime
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Self

import rich.console
import rich.progress

from cloudmap.errors import redact

LINE_EVERY = 15.0
"""Seconds between lines where no terminal shows bars."""
GROWING = {"derive"}
"""Stages whose tasks come in rounds of unknown number, so that the time left cannot be told."""


@dataclass
class Count:
    growing: bool
    done: int = 0
    known: int = 0
    start: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> int | None:
        """At the pace so far. None where there is nothing to go by."""
        if self.growing or not self.done:
            return None
        return round((time.monotonic() - self.start) * (self.known - self.done) / self.done)


class Progress:
    """Counts tasks by label. Any thread may call it. This base class shows nothing."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._counts: dict[str, Count] = {}
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def expect(self, label: str, tasks: int) -> None:
        with self._lock:
            self._counts.setdefault(label, Count(label in GROWING)).known += tasks
            self._changed(label, self._counts[label])

    def advance(self, label: str) -> None:
        with self._lock:
            self._counts[label].done += 1
            self._changed(label, self._counts[label])

    def counts(self) -> dict[str, list[int]]:
        with self._lock:
            return {label: [count.done, count.known] for label, count in self._counts.items()}

    def note(self, text: str, **facts: object) -> None:
        """Tell the user something. ``facts`` say the same to a program."""

    def _changed(self, label: str, count: Count) -> None:
        if 0 < count.done < count.known and time.monotonic() - self._last_line > LINE_EVERY:
            self._last_line, left = time.monotonic(), count.seconds_left
            outlook = " so far" if left is None else f", about {left:,} s left"
            text = f"{label}: {count.done:,} of {count.known:,} tasks{outlook}"
            self.note(text, stage=label, done=count.done, tasks=count.known, seconds_left=left)


class Bars(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = rich.console.Console(
            stderr=True, markup=False, highlight=False, soft_wrap=True
        )
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._ids: dict[str, rich.progress.TaskID] = {}
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description:<8}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TextColumn("{task.fields[left]}"),
            console=self._console,
            refresh_per_second=4,
            redirect_stdout=False,
            transient=True,
        )

    def __enter__(self) -> Self:
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def note(self, text: str, **facts: object) -> None:
        self._console.print(redact(text))

    def _changed(self, label: str, count: Count) -> None:
        if not self._live:
            return super()._changed(label, count)
        if label not in self._ids:
            self._ids[label] = self._bars.add_task(label, left="")
        left = "so far" if count.growing else ""
        if (seconds := count.seconds_left) is not None:
            left = f"{datetime.timedelta(seconds=seconds)} left"
        self._bars.update(
            self._ids[label],
            total=count.known,
            completed=count.done,
            left=left,
            visible=count.done < count.known,
        )


class JsonLines(Progress):
    def note(self, text: str, **facts: object) -> None:
        log_json("info", text, **facts)


def log_json(level: str, message: str, **facts: object) -> None:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    sys.stderr.write(
        json.dumps({"time": now, "level": level, "message": redact(message), **facts}) + "\n"
    )
