"""The generalised surface (Wood 1996)."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

RADIUS = 5


def generalised_surface(z: NDArray[np.float32]) -> NDArray[np.float32]:
    """The centre of a least-squares quadratic over 11 × 11 cells, for all but the outer 5 cells.

    A missing cell is extrapolated through the centre from the opposite one.
    """
    # 1, x² − mean and y² − mean are orthogonal, and the other terms vanish at the centre.
    squares = np.arange(-RADIUS, RADIUS + 1.0) ** 2
    centred, side = squares - squares.mean(), len(squares)
    bend = -squares.mean() * centred / (side * (centred**2).sum())
    weights = 1 / side**2 + bend[:, None] + bend
    out = np.zeros((z.shape[0] - 2 * RADIUS, z.shape[1] - 2 * RADIUS), np.float32)
    _correct(np.ascontiguousarray(z), weights.astype(np.float32), out)
    return out + z[RADIUS:-RADIUS, RADIUS:-RADIUS]


@njit(nogil=True, cache=True)
def _correct(z: NDArray, weights: NDArray, out: NDArray) -> None:
    """Cells are taken in opposite pairs, since a pair with a gap then adds nothing."""
    side = len(weights)
    for i in range(out.shape[0]):
        centre, sums = z[i + RADIUS, RADIUS:], out[i]
        for k in range(side * side // 2):
            p, q = k // side, k % side
            one, other = z[i + p, q:], z[i + side - 1 - p, side - 1 - q :]
            weight = weights[p, q]
            for j in range(len(sums)):
                bend = (one[j] - centre[j]) + (other[j] - centre[j])
                sums[j] += weight * bend if bend == bend else np.float32(0)
