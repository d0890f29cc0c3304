"""Geomorphons (Jasiewicz & Stepinski 2013), and the four geomorphic positions that they fall into."""

import math
from itertools import product

import numpy as np

FORMS = (
    "flat",
    "peak",
    "ridge",
    "shoulder",
    "spur",
    "slope",
    "hollow",
    "footslope",
    "valley",
    "pit",
)
POSITIONS = ("flat", "footslope", "slope", "shoulder")
"""Those of Rentschler et al. (2022), who do not say how they merged the ten forms."""
POSITION_OF_FORM = np.array([0, 3, 3, 3, 2, 2, 2, 1, 1, 1])

# By the number of directions in which the land is lower (row) and higher (column).
_FORM = np.array(
    [
        [int(form) for form in row.ljust(9, "0")]
        for row in ("000778889", "00777888", "0355668", "335556", "33455", "2244", "222", "22", "1")
    ]
)


def geomorphons(
    elevation: np.ndarray, cell: tuple[float, float], reach: int, flatness: float = 1.0
) -> np.ndarray:
    """Each cell's index in ``FORMS``, and −1 where it has no elevation.

    Along each of eight directions, the land counts as higher if the steepest sight line up and the
    steepest down add up to more than ``flatness`` degrees, and as lower if to less than its negative.

    Args:
        elevation: (y, x) in metres, with a halo of ``reach`` cells that the result lacks. Sight
            lines pass over NaN, and a direction without any elevation is level.
        cell: a cell's height and width in metres.
        reach: how far to look, in cells; diagonals stop at the same distance.
    """
    height, width = np.array(elevation.shape) - 2 * reach

    def shifted(rows: int, cols: int) -> np.ndarray:
        return elevation[reach + rows :, reach + cols :][:height, :width]

    centre = shifted(0, 0)
    lower, higher = np.zeros((2, height, width), np.intp)
    for down, right in set(product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        length = math.hypot(down * cell[0], right * cell[1])
        up, dip = np.full((2, height, width), np.nan, np.float32)
        for step in range(1, max(int(reach / math.hypot(down, right)), 1) + 1):
            rise = (shifted(step * down, step * right) - centre) / (step * length)
            np.fmax(up, rise, out=up)
            np.fmin(dip, rise, out=dip)
        balance = np.degrees(np.arctan(up) + np.arctan(dip))
        lower += balance < -flatness
        higher += balance > flatness
    return np.where(np.isnan(centre), -1, _FORM[lower, higher])
