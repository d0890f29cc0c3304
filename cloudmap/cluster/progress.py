"""Progress on standard error: bars with the time left in a terminal, and plain lines in a log."""

import threading
import time

import rich.console
import rich.progress

LINE_EVERY = 15.0
"""Seconds between the lines of one stage where no terminal shows bars."""


class Progress:
    """Counts tasks by label. Any thread may call it. This base class shows nothing."""

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def expect(self, label: str, tasks: int) -> None:
        pass

    def advance(self, label: str) -> None:
        pass

    def note(self, text: str) -> None:
        pass


class Bars(Progress):
    def __init__(self) -> None:
        self._console = rich.console.Console(
            stderr=True, markup=False, highlight=False, soft_wrap=True
        )
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description:<8}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TimeRemainingColumn(),
            rich.progress.TextColumn("left"),
            console=self._console,
            disable=not self._live,
            speed_estimate_period=3600,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._lock = threading.Lock()
        self._tasks: dict[str, rich.progress.Task] = {}
        self._last_line = time.monotonic()

    def __enter__(self) -> "Bars":
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def expect(self, label: str, tasks: int) -> None:
        with self._lock:
            if label not in self._tasks:
                self._bars.add_task(label, total=0)
                self._tasks[label] = self._bars.tasks[-1]
            task = self._tasks[label]
            self._bars.update(task.id, total=(task.total or 0) + tasks)

    def advance(self, label: str) -> None:
        with self._lock:
            task = self._tasks[label]
            self._bars.advance(task.id)
            if self._live or task.finished or time.monotonic() - self._last_line < LINE_EVERY:
                return
            self._last_line = time.monotonic()
            left = (task.elapsed or 0) * (task.remaining or 0) / task.completed
            self.note(
                f"{label}: {task.completed:.0f} of {task.total:.0f} tasks, about {left:.0f} s left"
            )

    def note(self, text: str) -> None:
        self._console.print(text)
