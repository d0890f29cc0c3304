"""Matérn covariances in float32, in one vectorised pass over a batch.

Both loops add (c₀ + c₁·s + c₂·s²)·exp(−s) to ``total``. They bring their own exponential, because
Numba cannot vectorise the C library's.
"""

import numba
import numpy as np

_FAST = {"nnan", "ninf", "nsz", "contract", "arcp"}
_compiled = numba.njit(nogil=True, cache=True, fastmath=_FAST, error_model="numpy")

#: Beyond this s the covariance is far below rounding, and is held there to avoid denormal numbers.
NEGLIGIBLE = 30.0
_LIMIT = np.float32(NEGLIGIBLE**2)
_LOG2_E = np.float32(1 / np.log(2))
_LN_2 = np.float32(np.log(2))
# Least-squares fit of (exp(r) − 1 − r) / r² on |r| ≤ ln(2) / 2; the exponential is good to 1e-7.
_P2, _P3, _P4, _P5, _P6 = map(
    np.float32, [0.500000008, 0.166665158, 0.0416662626, 0.00836917873, 0.00139464826]
)


@numba.njit(inline="always", fastmath=_FAST, error_model="numpy")
def _covariance(square: np.float32, c0: np.float32, c1: np.float32, c2: np.float32) -> np.float32:
    one = np.float32(1)
    s = np.sqrt(min(max(square, np.float32(0)), _LIMIT))
    halvings = np.floor(s * _LOG2_E + np.float32(0.5))
    r = halvings * _LN_2 - s
    near_one = one + r * (one + r * (_P2 + r * (_P3 + r * (_P4 + r * (_P5 + r * _P6)))))
    power = np.int32((np.int32(127) - np.int32(halvings)) << np.int32(23)).view(np.float32)
    return (c0 + s * (c1 + s * c2)) * near_one * power


@_compiled
def add_from_squares(squares: np.ndarray, polynomial: np.ndarray, total: np.ndarray) -> None:
    """Add the covariances at ``squares`` = s²; both arrays are flat."""
    c0, c1, c2 = polynomial[0], polynomial[1], polynomial[2]
    for i in range(len(total)):
        total[i] += _covariance(squares[i], c0, c1, c2)


@_compiled
def add_from_plane(a: np.ndarray, b: np.ndarray, polynomial: np.ndarray, total: np.ndarray) -> None:
    """Add to ``total``, (n, m), the covariances between places ``a``, (4, n), and ``b``, (4, m).

    The rows are x and y, then what rounding them to float32 lost. Subtracting the two parts apart
    keeps short distances exact on a continent.
    """
    c0, c1, c2 = polynomial[0], polynomial[1], polynomial[2]
    for i in range(a.shape[1]):
        x, y, x_rest, y_rest = a[0, i], a[1, i], a[2, i], a[3, i]
        for j in range(b.shape[1]):
            across = (x - b[0, j]) + (x_rest - b[2, j])
            along = (y - b[1, j]) + (y_rest - b[3, j])
            total[i, j] += _covariance(across * across + along * along, c0, c1, c2)


def split_places(places: np.ndarray) -> np.ndarray:
    """Float64 places (n, up to 2) as the float32 rows that ``add_from_plane`` takes."""
    rows = np.zeros((4, len(places)), dtype=np.float32)
    count = places.shape[1]
    rows[:count] = places.T
    rows[2 : 2 + count] = places.T - rows[:count]
    return rows


@numba.njit(nogil=True, cache=True, fastmath=_FAST | {"reassoc"})
def refine_close(a: np.ndarray, b: np.ndarray, limits: np.ndarray, squares: np.ndarray) -> None:
    """Recompute, from float64 points a and b, the ``squares`` (n, m) below their row's limit.

    A float32 matrix product loses a short distance to cancellation, and a rough kernel is steepest
    just there.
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
