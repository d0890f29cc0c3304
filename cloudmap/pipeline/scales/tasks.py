"""The tasks of the scale analysis, as workers run them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate
from cloudmap.grid import Window
from cloudmap.pipeline.fitting import StoredTable
from cloudmap.scales.findings import Variography
from cloudmap.scales.protocol import Protocol


@dataclass(frozen=True, eq=False)
class TryLevels:
    """One model of a sequence."""

    table: StoredTable
    columns: NDArray[np.intp]
    protocol: Protocol

    def run(self) -> dict[str, object]:
        return vars(self.protocol.run(self.table.get().select(self.columns)))


@dataclass(frozen=True, eq=False)
class FitVariograms:
    xy: NDArray[np.float64]
    values: NDArray[np.float64]

    def run(self) -> dict[str, object]:
        return Variography.of(self.xy, self.values).to_arrays()


@dataclass(frozen=True)
class Thin:
    """Every ``step``-th row and column of the grid that falls in a tile, for some layers."""

    covariate: Covariate
    names: tuple[str, ...]
    tile: Window
    step: int

    def run(self) -> dict[str, NDArray]:
        row, col = -self.tile.row % self.step, -self.tile.col % self.step
        layers = self.covariate.read(self.tile, self.names)
        return {"layers": layers[:, row :: self.step, col :: self.step]}
