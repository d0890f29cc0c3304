"""Predicted against observed, with contours of density and a line of fit (Ballabio et al. 2019)."""

from dataclasses import dataclass

import contourpy
import numpy as np
from numpy.typing import NDArray

from cloudmap.report.axes import Axis

SIDE = 270
"""Of the square plot, in the drawing's units."""
SHARES = (0.9, 0.7, 0.5, 0.25)
"""Of the samples, inside each contour."""
MOST_DOTS = 500
_BINS = 45


@dataclass(frozen=True, eq=False)
class Agreement:
    """In the drawing's units, with y up. It lists no sample, and knows no place.

    ``contours`` has the (n, 2) rings of each of ``SHARES``. ``line`` is the least-squares line's
    height at the two ends of the axis.
    """

    axis: Axis
    contours: list[list[NDArray]]
    line: tuple[float, float]

    @classmethod
    def of(cls, observed: NDArray, predicted: NDArray) -> "Agreement":
        axis = _axis(np.concatenate([observed, predicted]))
        x, y = axis.place(observed), axis.place(predicted)
        slope = float(np.cov(x, y, ddof=0)[0, 1] / x.var()) if np.ptp(x) else 0.0
        start = float(y.mean() - slope * x.mean())
        return cls(axis, _contours(x, y), (start, start + slope * SIDE))

    @property
    def paths(self) -> list[str]:
        return [
            "".join("M" + " ".join(f"{v:.0f}" for v in ring.ravel().tolist()) + "z" for ring in own)
            for own in self.contours
        ]


def shown(observed: NDArray, predicted: NDArray) -> NDArray[np.intp]:
    """The samples to draw: all, or else the worst predicted with an even selection of the rest."""
    order = np.argsort(np.abs(predicted - observed))
    spread = np.linspace(0, len(order) - 1, MOST_DOTS - 20).astype(int)
    return order if len(order) <= MOST_DOTS else np.union1d(order[spread], order[-20:])


def _axis(values: NDArray) -> Axis:
    low, middle, high = np.percentile(values, [0, 50, 100]).tolist()
    # On a linear axis a long tail would squeeze most samples into one corner.
    if low > 0 and middle - low < 0.15 * (high - low) and high > 10 * low:
        margin = (high / low) ** 0.04
        return Axis(low / margin, high * margin, 0, SIDE, log=True)
    margin = max(0.04 * (high - low), 1e-4 * abs(high)) or 1.0
    return Axis(low - margin, high + margin, 0, SIDE)


def _contours(x: NDArray, y: NDArray) -> list[list[NDArray]]:
    """Of a Gaussian kernel density with Scott's bandwidth, at the levels that enclose ``SHARES``."""
    edges = np.linspace(0, SIDE, _BINS + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    counts = np.histogram2d(y, x, (edges, edges))[0]
    # The cloud is narrow across the diagonal, and its width there is what must not be blurred.
    width = max(float(np.std(y - x)) * len(x) ** (-1 / 6), edges[1])
    kernel = np.exp(-0.5 * ((centres[:, None] - centres) / width) ** 2)
    density = kernel @ counts @ kernel
    levels = np.quantile(
        np.repeat(density.ravel(), counts.ravel().astype(int)), 1 - np.array(SHARES)
    )
    # A rim of zeros closes every ring.
    rim = np.r_[0, centres, SIDE]
    tracer = contourpy.contour_generator(rim, rim, np.pad(density, 1), line_type="Separate")
    return [[np.asarray(ring) for ring in tracer.lines(level)] for level in levels]
