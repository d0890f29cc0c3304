"""Position as a covariate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer
from cloudmap.covariates.engine import Engine
from cloudmap.grid import Grid, Window
from cloudmap.store.cube import Cube
from cloudmap.store.keys import fingerprint


@dataclass(frozen=True)
class Coordinates(Covariate):
    """Each cell centre's coordinate along evenly spaced axes: x and y, then oblique ones.

    Oblique axes spare a forest from drawing every boundary north to south or east to west (Møller
    et al. 2020). They are named by their angle in degrees, anticlockwise from east.
    """

    name: str
    grid: Grid
    directions: int = 2

    @property
    def axes(self) -> dict[str, float]:
        """Each attribute's angle."""
        angles = [180 * step / self.directions for step in range(self.directions)]
        return {{0.0: "x", 90.0: "y"}.get(angle, f"axis{angle:03.0f}"): angle for angle in angles}

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(Layer(f"{self.name}_{axis}", self.name, axis, unit="m") for axis in self.axes)

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return ()

    @property
    def key(self) -> str:
        return fingerprint("coordinates", self.grid, self.layers)

    def ingest(self, engine: Engine) -> None:
        """There is nothing to store."""

    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        x = self.grid.x(window.col + np.arange(window.width))
        y = self.grid.y(window.row + np.arange(window.height))[:, None]
        angles = [self.axes[name.removeprefix(f"{self.name}_")] for name in names]
        return np.array([along(x, y, angle) for angle in angles], np.float32)


def along(x: NDArray, y: NDArray, angle: float) -> NDArray:
    """The coordinate along an axis that is ``angle`` degrees anticlockwise from east."""
    return x * np.cos(np.radians(angle)).round(15) + y * np.sin(np.radians(angle)).round(15)
