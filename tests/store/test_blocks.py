import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numcodecs import blosc
from numpy.testing import assert_array_equal

from cloudmap.store.blocks import decompress_rows


def packed(values):
    return memoryview(blosc.compress(values, b"lz4", 5, blosc.SHUFFLE))


@given(st.sampled_from([1, 300, 512, 1001]), st.sampled_from([1, 100, 2**32]), st.data())
def test_any_rows_equal_those_of_the_whole_chunk(height, variety, data):
    values = np.random.default_rng(0).integers(0, variety, (height, 1024), np.uint32)
    start = data.draw(st.sampled_from([0, height // 3, height - 1]))
    rows = slice(start, data.draw(st.integers(start + 1, height)))
    out = np.full_like(values, 7)
    decompress_rows(packed(values), rows, out)
    assert_array_equal(out[rows], values[rows])


def test_far_rows_are_left_alone():
    out = np.zeros((1024, 1024), np.float32)
    decompress_rows(packed(out + 1), slice(1023, 1024), out)
    assert out[-1].all()
    assert not out[:512].any()


def test_a_chunk_of_another_size_is_refused():
    with pytest.raises(ValueError, match="does not fill"):
        decompress_rows(packed(np.zeros((3, 3), np.float32)), slice(0, 1), np.zeros((4, 3), "f4"))
