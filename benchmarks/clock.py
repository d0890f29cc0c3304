"""Time a call. It imports nothing that would count in a peer's start."""

import time

QUICK = 4.0
"""Seconds under which a stage runs three times, and its best counts."""


def timed(task, *arguments):
    start = time.perf_counter()
    return task(*arguments), time.perf_counter() - start
