"""Bounded waits, and the shutting down of whatever a run has started, from whichever thread."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from typing import TypeVar

from cloudmap.errors import CloudmapError

CLOSING_SECONDS = 15.0
TICK = 0.1
T = TypeVar("T")


def in_background(action: Callable[[], T]) -> Future[T]:
    """Run in a thread that, unlike a pool's, cannot keep the process alive if it never returns."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


class Lifetime:
    """The time for which a run holds its cluster. ``note`` hears of whatever would not shut down."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.note = note
        self._fault: Future[Exception] = Future()
        self._lock = threading.Lock()
        self._releases: list[tuple[Callable[[], object], str | None]] = []

    def fail(self, reason: str | Exception) -> None:
        """Make every wait, now and later, raise. The first reason stands."""
        with contextlib.suppress(InvalidStateError):
            self._fault.set_result(CloudmapError(reason) if isinstance(reason, str) else reason)

    def check(self) -> None:
        if self._fault.done():
            raise self._fault.result()

    def pause(self, seconds: float) -> None:
        wait([self._fault], seconds)
        self.check()

    def wait(self, action: Callable[[], T], overdue: Callable[[float], str | None]) -> T:
        """Run an action that may hang. Given the seconds so far, ``overdue`` may say why to give up."""
        self.check()
        start, outcome = time.monotonic(), in_background(action)
        while not wait([outcome], TICK).done:
            if reason := overdue(time.monotonic() - start):
                self.fail(reason)
            self.check()
        if outcome.exception():
            self.check()
        return outcome.result()

    def hold(
        self, acquire: Callable[[], T], release: Callable[[T], object], name: str | None = None
    ) -> T:
        """Acquire something until ``close``, which waits for a request that is under way.

        ``name`` is given for what costs money if it is left behind.
        """
        with self._lock:
            self.check()
            held = acquire()
            self._releases.append((lambda: release(held), name))
        return held

    def close(self) -> None:
        self.fail("The run has ended.")
        if self._lock.acquire(timeout=CLOSING_SECONDS):
            self._lock.release()
            self._release_all()
        else:
            self.note("The request for a cluster is unanswered. Check that none is left running.")
            in_background(self._release_all)

    def _release_all(self) -> None:
        with self._lock:
            releases, self._releases = self._releases, []
        for release, name in reversed(releases):
            try:
                in_background(release).result(CLOSING_SECONDS if name else CLOSING_SECONDS / 3)
            except Exception as error:
                if name:
                    self.note(
                        f"{name} could not be shut down ({type(error).__name__}), and may still "
                        "be running. Stop it yourself."
                    )
