"""Matérn covariances in one vectorised pass over a batch, in float32 or float64.

Two loops work out (c₀ + c₁·s + c₂·s²)·exp(−s). They bring their own exponential, because
Numba cannot vectorise the C library's. Its constants come in a tuple of the arrays' own type, which
keeps all the arithmetic in that type.
"""

import math

import numba
import numpy as np

from cloudmap.models.process.matern import CLOSED_FORMS

#: Beyond this s the covariance is far below rounding, and is held there to avoid denormal numbers.
NEGLIGIBLE = 36.0

_FAST = {"nnan", "ninf", "nsz", "contract", "arcp"}
_compiled = numba.njit(nogil=True, cache=True, fastmath=_FAST, error_model="numpy")


def constants(variance: float, nu: float, dtype: np.dtype) -> tuple[tuple, tuple]:
    """For a term with a closed form: c₀, c₁, c₂ and the exponential's constants; its series."""
    a, b = CLOSED_FORMS[nu]
    numbers = (variance, variance * a, variance * b, 0, NEGLIGIBLE**2, 1 / math.log(2), math.log(2))
    series = [1 / math.factorial(k) for k in range(7 if dtype == np.float32 else 12, -1, -1)]
    return tuple(map(dtype.type, numbers)), tuple(map(dtype.type, series))


@numba.njit(inline="always", fastmath=_FAST, error_model="numpy")
def _covariance(square: float, numbers: tuple, series: tuple) -> float:
    c0, c1, c2, zero, limit, log2_e, ln_2 = numbers
    s = np.sqrt(min(max(square, zero), limit))
    # exp(−s) = 2^(−halvings) · exp(rest), with |rest| ≤ ln(2) / 2.
    halvings = np.rint(s * log2_e)
    rest, near_one = halvings * ln_2 - s, series[0]
    for coefficient in series[1:]:
        near_one = near_one * rest + coefficient
    power = np.int32((np.int32(127) - np.int32(halvings)) << np.int32(23)).view(np.float32)
    return (c0 + s * (c1 + s * c2)) * near_one * power


@_compiled
def from_squares(values: np.ndarray, numbers: tuple, series: tuple) -> None:
    """Replace each s² in a flat array by its covariance."""
    for i in range(len(values)):
        values[i] = _covariance(values[i], numbers, series)


@_compiled
def add_from_plane(
    a: np.ndarray, b: np.ndarray, numbers: tuple, series: tuple, total: np.ndarray
) -> None:
    """Add to ``total``, (n, m), the covariances between places ``a``, (4, n), and ``b``, (4, m).

    The rows are x and y, then what rounding them lost. Subtracting the two parts apart keeps short
    distances exact on a continent.
    """
    for i in range(a.shape[1]):
        x, y, x_rest, y_rest = a[0, i], a[1, i], a[2, i], a[3, i]
        for j in range(b.shape[1]):
            across = (x - b[0, j]) + (x_rest - b[2, j])
            along = (y - b[1, j]) + (y_rest - b[3, j])
            total[i, j] += _covariance(across * across + along * along, numbers, series)


def split_places(places: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Float64 places (n, up to 2) as the rows that ``add_from_plane`` takes."""
    rows = np.zeros((4, len(places)), dtype=dtype)
    count = places.shape[1]
    rows[:count] = places.T
    rows[2 : 2 + count] = places.T - rows[:count]
    return rows


@numba.njit(nogil=True, cache=True, fastmath=_FAST | {"reassoc"})
def refine_close(a: np.ndarray, b: np.ndarray, limits: np.ndarray, squares: np.ndarray) -> None:
    """Recompute, from float64 points a and b, the ``squares`` (n, m) below their row's limit.

    A matrix product loses a short distance to cancellation, and a rough kernel is steepest there.
    """
    for i in range(len(a)):
        limit, close = limits[i], False
        for j in range(len(b)):
            close |= squares[i, j] < limit
        if close:
            for j in range(len(b)):
                if squares[i, j] < limit:
                    square = 0.0
                    for k in range(a.shape[1]):
                        square += (a[i, k] - b[j, k]) ** 2
                    squares[i, j] = square
