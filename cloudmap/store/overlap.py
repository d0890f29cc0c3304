"""Wait for several requests at once. Object storage answers each after tens of milliseconds."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

LANES = 4
"""For work that holds a tile's pixels while it waits."""
WIDE = 16
"""For work that holds little."""
THREADS = 64
"""Of one process, shared by all its calls."""
_NAME = "cloudmap-overlap"

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], lanes: int
) -> Generator[Result, None, None]:
    """Like ``map``, with up to ``lanes`` calls under way in threads, ahead of the caller.

    One lane or one item needs no thread. If a call fails, no other outlives the error.
    """
    if lanes <= 1 or (isinstance(items, Sized) and len(items) == 1):
        yield from map(function, items)
        return
    under_way: deque[tuple[Future[Result], Item]] = deque()

    def oldest() -> Result:
        future, item = under_way.popleft()
        # A thread of the pool must not wait for a call that needs another. The main thread must not
        # make one, since its GDAL settings would hold for every thread.
        nested = threading.current_thread().name.startswith(_NAME)
        return function(item) if nested and future.cancel() else future.result()

    try:
        for item in items:
            done = [oldest()] if len(under_way) == lanes else []
            under_way.append((_pool(os.getpid()).submit(function, item), item))
            yield from done
        while under_way:
            yield oldest()
    except Exception:
        wait([future for future, _ in under_way if not future.cancel()])
        raise
    finally:
        for future, _ in under_way:
            future.cancel()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads are kept, since each has its own connections and copy of PROJ's database to open."""
    return ThreadPoolExecutor(THREADS, _NAME)
