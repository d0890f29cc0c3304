import threading

import pytest

from cloudmap.store.folder import Folder
from cloudmap.store.overlap import overlapped


def test_calls_wait_together_and_results_keep_their_order():
    together = threading.Barrier(3, timeout=60)

    def meet(item):
        together.wait()
        return item

    assert list(overlapped(meet, range(12), 3)) == list(range(12))


def test_it_reads_only_a_few_items_ahead_of_its_caller():
    items = iter(range(1000))
    results = overlapped(abs, items, 4)
    assert [next(results), next(results)] == [0, 1]
    assert next(items) == 6


def test_an_error_reaches_the_caller_and_no_call_outlives_it():
    begun, ended = [], []

    def invert(item):
        begun.append(item)
        try:
            return 1 / item
        finally:
            ended.append(item)

    with pytest.raises(ZeroDivisionError):
        list(overlapped(invert, range(-2, 1000), 4))
    assert sorted(begun) == sorted(ended) == list(range(-2, 5))


def test_only_object_storage_gets_threads(tmp_path):
    def threads(folder):
        return set(folder.overlapped(lambda _: threading.current_thread(), range(5)))

    assert threads(Folder.at(tmp_path)) == {threading.current_thread()}
    assert threading.current_thread() not in threads(Folder("s3://bucket/out"))
