"""BLAS's triangular matrix product, called so that other threads keep running.

NumPy has none, and in panels with ``matmul`` it takes a sixth longer. SciPy's Python wrapper holds
the GIL; its C interface, through ctypes, does not.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address


def multiply_rows(lower: np.ndarray, rows: np.ndarray) -> None:
    """Replace each of ``rows``, (n, m) in C order, by lower · row.

    ``lower`` is (m, m), lower triangular, in Fortran order, and of the same float type.
    """
    n, m = rows.shape
    if not (
        lower.shape == (m, m)
        and lower.dtype == rows.dtype
        and lower.flags.f_contiguous
        and rows.flags.carray
    ):
        raise ValueError("BLAS needs contiguous arrays of one type and matching shapes")
    size, count = ctypes.byref(ctypes.c_int(m)), ctypes.byref(ctypes.c_int(n))
    one = np.ones(1, rows.dtype)
    product = _routine({"f": "strmm", "d": "dtrmm"}[rows.dtype.char])
    product(b"L", b"L", b"N", b"N", size, count, one.ctypes, lower.ctypes, size, rows.ctypes, size)


@cache
def _routine(name: str) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_blas", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(address)
