"""Fill gaps from valid cells within a bounded distance, so that a halo makes tiles exact."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid, Window

MOST_CELLS = 512


@dataclass(frozen=True)
class Gaps:
    """``reach`` is in cell widths, and ``aspect`` is a cell's height over its width.

    A gap takes the mean of the nearest valid cell in each of its four quadrants, weighted by
    inverse squared distance. For classes it takes the nearest of all.
    """

    reach: float = 0.0
    aspect: float = 1.0

    @classmethod
    def within(cls, distance: float, grid: Grid) -> "Gaps":
        """For a distance in the units of the grid."""
        if not distance:
            return cls()
        cell = min(grid.dx, grid.dy)
        if not cell * (1 - 1e-9) <= distance <= MOST_CELLS * cell:
            raise InputError(
                f"Gaps cannot be filled over a distance of {distance:g} with cells of {cell:g}. "
                f"Give a distance of 1 to {MOST_CELLS} cells: {cell:g} to {MOST_CELLS * cell:g}."
            )
        return cls(distance / grid.dx * (1 + 1e-9), grid.dy / grid.dx)

    @property
    def halo(self) -> int:
        return int(self.reach / min(self.aspect, 1))

    def around(self, grid: Grid, window: Window) -> Bounds:
        """The box whose sources a window draws on: its halo, and a cell for resampling."""
        return grid.crop(window.grow(self.halo + 1)).bounds

    def read(self, read: Callable[[Window], NDArray], window: Window, classes: bool) -> NDArray:
        """What ``read`` gives for a window, filled from that window and beyond."""
        if not self.reach:
            return read(window)
        return self.fill(read(window.grow(self.halo)), classes)

    def fill(self, values: NDArray, classes: bool) -> NDArray[np.float32]:
        """The (y, x) cells inside the halo, filled."""
        from cloudmap.covariates.nearest import fill_from_nearest  # loads numba

        values = np.ascontiguousarray(values, np.float32)
        return fill_from_nearest(values, self.halo, self.reach, self.aspect, classes)
