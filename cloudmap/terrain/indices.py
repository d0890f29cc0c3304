"""Indices of wetness and erosion, cell by cell.

``area`` is the flow accumulation in m², own cell included; ``slope`` is in radians; ``size`` is the
side in metres of a square with the cell's area.
"""

import numpy as np
from numpy.typing import NDArray

LEAST_GRADIENT = 0.001
"""Keeps the wetness index of level ground finite."""


def wetness_index(area: NDArray, slope: NDArray, size: NDArray) -> NDArray:
    """ln[(area/size)/max(tan slope, 0.001)] (Beven and Kirkby 1979)."""
    return np.log(area / size / np.maximum(np.tan(slope), LEAST_GRADIENT))


def ls_factor(area: NDArray, slope: NDArray, width: NDArray, size: NDArray) -> NDArray:
    """The slope length and steepness factor (Desmet and Govers 1996; Panagos et al. 2015).

    ``width`` is x = |sin aspect| + |cos aspect|. With h the size, A the area and U = A − h²:

    - L = (Aᵐ⁺¹ − Uᵐ⁺¹)/(hᵐ⁺² xᵐ 22.13ᵐ), m = B/(1 + B), B = (sin β/0.0896)/(3 sin⁰·⁸β + 0.56);
    - S = 10.8 sin β + 0.03 where tan β < 0.09, and otherwise 16.8 sin β − 0.5.

    >>> round(float(ls_factor(1100.0, np.arctan(0.1), 1.0, 10.0)), 4)
    3.9834
    """
    sine = np.sin(slope)
    rill = sine / 0.0896 / (3 * sine**0.8 + 0.56)
    m, cells = rill / (1 + rill), np.maximum(area / size**2, 1)
    with np.errstate(divide="ignore"):  # in this form the difference of powers keeps its digits
        added = -np.expm1((m + 1) * np.log1p(-1 / cells))
    length = cells * added * (cells * size / (22.13 * np.maximum(width, 1))) ** m
    return length * np.where(np.tan(slope) < 0.09, 10.8 * sine + 0.03, 16.8 * sine - 0.5)
