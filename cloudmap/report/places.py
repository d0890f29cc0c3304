"""Figures that show where the samples are. None of this reaches the page beside the maps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.grid import Grid
from cloudmap.report.axes import dots
from cloudmap.report.colours import RAMPS

FRAME = 1000
"""The longer side of a map, in the units of its drawing."""
MOST_SITES = 30_000
_ACROSS = 48
"""Dots along the longer side of a map of errors."""


def frame(grid: Grid) -> tuple[float, float]:
    """The width and height of a map's drawing."""
    width, height = grid.width * grid.dx, grid.height * grid.dy
    return round(FRAME * width / max(width, height), 4), round(
        FRAME * height / max(width, height), 4
    )


def _in_frame(x: NDArray, y: NDArray, grid: Grid) -> tuple[NDArray, NDArray]:
    left, bottom, right, top = grid.bounds
    zoom = FRAME / max(right - left, top - bottom)
    return (x - left) * zoom, (top - y) * zoom


def site_dots(xy: NDArray, grid: Grid) -> str:
    x, y = xy[:: len(xy) // MOST_SITES + 1].T
    return dots(*_in_frame(x, y, grid), decimals=2)


@dataclass(frozen=True)
class ErrorMap:
    """A path of dots for each colour, palest first. The scale runs from −``reach`` to ``reach``."""

    reach: float
    paths: list[tuple[str, str]]

    @classmethod
    def of(cls, predictions: NDArray, grid: Grid) -> "ErrorMap":
        """Sites whose dots would hide each other are drawn as one, with their mean error."""
        errors = predictions["mean"] - predictions["observed"]
        x, y = _in_frame(predictions["x"], predictions["y"], grid)
        cells = (x * _ACROSS // FRAME) * (_ACROSS + 1) + y * _ACROSS // FRAME
        _, group, counts = np.unique(cells, return_inverse=True, return_counts=True)
        x, y, means = (np.bincount(group, own) / counts for own in (x, y, errors))
        reach = float(f"{np.quantile(np.abs(means), 0.95):.2g}") or 1.0
        colours = RAMPS["diverging"].split()
        middle = len(colours) // 2
        classes = np.clip(np.round(middle * means / reach), -middle, middle) + middle
        order = sorted(range(len(colours)), key=lambda i: abs(i - middle))
        return cls(reach, [(colours[i], dots(x[classes == i], y[classes == i])) for i in order])
