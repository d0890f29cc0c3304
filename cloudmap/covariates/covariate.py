"""What every kind of covariate offers to the rest of the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder
from cloudmap.store.keys import fingerprint
from cloudmap.store.overlap import LANES
from cloudmap.store.shelf import Stored


@dataclass(frozen=True)
class Layer:
    """One column for the model, named ``<covariate>[_<attribute>][_<scale>]``.

    ``octave`` is 0 at the source's own scale. A categorical layer holds whole class codes, which
    ``legend`` may name.
    """

    name: str
    covariate: str
    attribute: str = ""
    octave: float = 0.0
    unit: str = ""
    categorical: bool = False
    legend: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True)
class Workspace:
    """The job's tiled grid, and the folder that holds results by key.

    ``addressed`` collects every result asked for, so that a clean-up knows what a run uses.
    """

    tiling: Tiling
    cache: Folder
    addressed: set[str] = field(default_factory=set, compare=False, repr=False)

    def folder(self, stage: str, key: str) -> Folder:
        self.addressed.add(f"{stage}/{key}")
        return self.cache / stage / key

    @property
    def grid(self) -> Grid:
        return self.tiling.grid

    def cube(
        self, stage: str, names: Sequence[str], recipe: object, tiling: Tiling | None = None
    ) -> Cube:
        """The cube for a recipe, on the job's tiling or another. Nothing is read or written.

        The recipe holds all that the values depend on: the algorithm's name and version, its
        settings, and its assets or upstream cubes.
        """
        tiling = tiling or self.tiling
        key = fingerprint(recipe, tiling, list(names))
        return Cube(self.folder(stage, key), tiling, tuple(names))

    def stored(self, stage: str, *recipe: object) -> Stored:
        """The address of a small result."""
        key = fingerprint(*recipe)
        self.folder(stage, key)
        return Stored(self.cache / stage, key)


class Covariate(ABC):
    """A planned covariate. Making one touches no pixel, and it is small enough to send to workers.

    ``ingest`` and then ``derive`` store whatever is still missing; after that it can be read.
    """

    @property
    @abstractmethod
    def layers(self) -> tuple[Layer, ...]: ...

    @property
    @abstractmethod
    def cubes(self) -> tuple[Cube, ...]:
        """All that it stores."""

    @property
    def key(self) -> str:
        """Changes whenever a value could."""
        return fingerprint(type(self).__name__, self.cubes, self.layers)

    @abstractmethod
    def ingest(self, engine: Engine) -> None:
        """Bring the sources onto the grid."""

    def derive(self, engine: Engine) -> None:  # noqa: B027 (most kinds derive nothing)
        """Compute the layers from what was ingested."""

    @abstractmethod
    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        """The named layers as (layer, y, x), NaN where missing, for any window on the job's grid."""

    def missing(self, tile: Window, names: Sequence[str]) -> NDArray[np.bool_]:
        """Where a tile of the job lacks any of the named layers, as (y, x)."""
        return reduce(np.logical_or, (np.isnan(self.read(tile, [name])[0]) for name in names))

    def at(self, rows: NDArray[np.int64], cols: NDArray[np.int64]) -> NDArray[np.float32]:
        """Every layer at some cells of one tile, as (layer, cell): exactly what ``read`` gives."""
        window = Window.around(rows, cols)
        return np.stack(
            [
                self.read(window, [layer.name])[0, rows - window.row, cols - window.col]
                for layer in self.layers
            ]
        )


class SingleLayer(Covariate):
    """A covariate of one layer, which is stored as it is read."""

    layer: Layer
    cube: Cube

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (self.layer,)

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return (self.cube,)

    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        return self.cube.read(window)

    def missing(self, tile: Window, names: Sequence[str]) -> NDArray[np.bool_]:
        return self.cube.missing(tile, self.cube.names)


def lanes(covariates: Sequence[Covariate]) -> int:
    """How many reads of these covariates to have under way at once."""
    cube = next((cube for own in covariates for cube in own.cubes), None)
    return 2 * LANES if cube and not cube.folder.is_local else 1
