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
    assert sorted(begun) == sorted(ended)
    assert max(begun) < 4


def test_nested_calls_end_even_when_they_outnumber_the_threads():
    def row(i):
        return sum(overlapped(lambda j: i * j, range(5), 5))

    assert list(overlapped(row, range(300), 300)) == [10 * i for i in range(300)]


def test_only_object_storage_gets_threads(tmp_path):
    def threads(folder):
        together = threading.Barrier(1 if folder.is_local else 2, timeout=60)
        meet = folder.overlapped(lambda _: (together.wait(), threading.get_ident())[1], range(2))
        return set(meet)

    assert threads(Folder.at(tmp_path)) == {threading.get_ident()}
    assert len(threads(Folder("s3://bucket/out"))) == 2


def test_the_main_thread_never_makes_one_of_several_calls():
    """There, rasterio's settings for one file would reach those that other threads open."""
    threads = overlapped(lambda _: threading.current_thread(), range(500), 4)
    assert threading.main_thread() not in set(threads)
