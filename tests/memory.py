"""Measure Python's allocations apart from other tests, whose threads and leftovers would count."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor


def peaks(*calls):
    """The most bytes that each picklable call holds at once, in turn in one new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(_peak, calls))


def _peak(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
