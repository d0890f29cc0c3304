"""Slope, aspect and curvature from the 3 × 3 surface of Zevenbergen and Thorne (1987).

Throughout this package elevations are float32 metres, north up, with NaN for no data, and
``spacing`` is a float64 array of (row, 2): the width and height in metres of each row's cells.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

DERIVATIVES = (
    "slope",
    "sin_aspect",
    "cos_aspect",
    "mean_curvature",
    "profile_curvature",
    "plan_curvature",
)


def derivatives(z: NDArray[np.float32], spacing: NDArray[np.float64]) -> NDArray[np.float32]:
    """The layers of ``DERIVATIVES`` for all but the outermost cells, as (6, y − 2, x − 2).

    With p, q the first derivatives to the east and north, r, s, t the second and g = p² + q²:

    - slope = atan √g, in radians;
    - aspect points downhill, clockwise from north: its sine is −p/√g and its cosine −q/√g;
    - mean curvature = −(r + t)/2, profile = −(rp² + 2spq + tq²)/g and
      plan = −(rq² − 2spq + tp²)/g, in 1/m, positive where convex.

    On level ground all that divide by g are 0. A missing neighbour is extrapolated from the opposite
    one, or else is level with the cell, so every valid cell has every value.
    """
    out = np.empty((len(DERIVATIVES), z.shape[0] - 2, z.shape[1] - 2), np.float32)
    _derive(np.ascontiguousarray(z), spacing, out)
    np.arctan(out[0], out=out[0])
    return out


@njit(nogil=True, cache=True)
def extrapolated(rise: np.float32, opposite: np.float32) -> np.float32:
    """The rise to a neighbour, given also that to the opposite one. Either may be NaN."""
    fallback = -opposite if opposite == opposite else np.float32(0)
    return rise if rise == rise else fallback


@njit(nogil=True, cache=True, error_model="numpy")
def _derive(z: NDArray, spacing: NDArray, out: NDArray) -> None:
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    # The compiler vectorises a loop only if it can rule out overlap between few enough arrays, so
    # the five partial derivatives of a row are found first.
    width = out.shape[2]
    parts = np.empty((5, width), np.float32)
    for i in range(out.shape[1]):
        per_x, per_y = np.float32(1 / spacing[i + 1, 0]), np.float32(1 / spacing[i + 1, 1])
        for j in range(width):
            centre = z[i + 1, j + 1]
            east, west = z[i + 1, j + 2] - centre, z[i + 1, j] - centre
            north, south = z[i, j + 1] - centre, z[i + 2, j + 1] - centre
            ne, sw = z[i, j + 2] - centre, z[i + 2, j] - centre
            nw, se = z[i, j] - centre, z[i + 2, j + 2] - centre
            east, west = extrapolated(east, west), extrapolated(west, east)
            north, south = extrapolated(north, south), extrapolated(south, north)
            twist = extrapolated(ne, sw) + extrapolated(sw, ne)
            twist -= extrapolated(nw, se) + extrapolated(se, nw)
            gap = centre - centre  # NaN where the cell is missing
            parts[0, j] = (east - west) * half * per_x + gap
            parts[1, j] = (north - south) * half * per_y
            parts[2, j] = (east + west) * per_x * per_x + gap
            parts[3, j] = twist * half * per_x * per_y
            parts[4, j] = (north + south) * per_y * per_y
        for j in range(width):
            p, q, r, s2, t = parts[0, j], parts[1, j], parts[2, j], parts[3, j], parts[4, j]
            gradient = np.float32(math.sqrt(p * p + q * q))
            scale = zero if gradient < np.float32(1e-15) else one / gradient
            sine, cosine = zero - p * scale, zero - q * scale
            mixed = s2 * sine * cosine
            out[0, i, j], out[1, i, j], out[2, i, j] = gradient, sine, cosine
            out[3, i, j] = zero - (r + t) * half
            out[4, i, j] = zero - (r * sine * sine + mixed + t * cosine * cosine)
            out[5, i, j] = zero - (r * cosine * cosine - mixed + t * sine * sine)
