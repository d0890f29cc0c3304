"""Wait for several requests at once. Object storage answers each after tens of milliseconds."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

LANES = 4
"""For work that holds a tile's pixels while it waits."""
WIDE = 16
"""For work that holds little."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], lanes: int
) -> Generator[Result, None, None]:
    """Like ``map``, with up to ``lanes`` calls under way in threads, ahead of the caller.

    With one lane it uses no thread. However it ends, it first waits for the calls under way.
    """
    if lanes <= 1:
        yield from map(function, items)
        return
    under_way: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(lanes) as pool:
        for item in items:
            under_way.append(pool.submit(function, item))
            if len(under_way) > lanes:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
