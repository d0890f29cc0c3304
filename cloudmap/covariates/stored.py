"""Covariates whose layers are stored as they are, and the reading of dated mosaics for a tile."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.engine import Engine
from cloudmap.covariates.gaps import Gaps
from cloudmap.grid import Grid, Window
from cloudmap.projection import intersects
from cloudmap.sources.reader import Reader
from cloudmap.sources.scenes import Dated
from cloudmap.store.cube import Cube


class StoredLayers(Covariate):
    """Each layer is held, under its attribute's name, by one of the cubes."""

    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        attributes = {layer.name: layer.attribute for layer in self.layers}
        wanted = [attributes[name] for name in names]
        out = np.empty((len(names), *window.shape), np.float32)
        for cube in self.cubes:
            if slots := [slot for slot, name in enumerate(wanted) if name in cube.names]:
                if len(slots) == len(names):
                    return cube.read(window, wanted)
                out[slots] = cube.read(window, [wanted[slot] for slot in slots])
        return out


@dataclass(frozen=True)
class Images:
    """Dated mosaics, and how their gaps are filled."""

    dates: tuple[Dated, ...]
    gaps: Gaps

    def near(self, grid: Grid, tile: Window) -> "Images":
        """With only the assets that a tile needs, so that its task does not carry the catalogue."""
        bounds = grid.crop(tile.grow(self.gaps.halo + 1)).bounds

        def needed(dated: Dated) -> Dated:
            close = (a for a in dated.assets if not a.footprint or intersects(a.footprint, bounds))
            return replace(dated, assets=tuple(close))

        return replace(self, dates=tuple(map(needed, self.dates)))

    def read(self, reader: Reader, dated: Dated, window: Window) -> NDArray[np.float32]:
        return self.gaps.read(partial(reader.read, dated.assets), window, classes=False)

    @property
    def address(self) -> str:
        """A file to name in messages."""
        return self.dates[0].assets[0].file.address


Layers = Callable[..., Iterator[NDArray]]
"""Takes a reader, a tile and the ``Images`` of each source, and gives the tile's layers in turn."""


def ingest_images(engine: Engine, cube: Cube, sources: Sequence[Images], layers: Layers) -> None:
    """Store the tiles that a cube lacks, each by one task."""
    engine.map("ingest", partial(_store, cube, layers), _Shares(cube.grid, cube.pending(), sources))


@dataclass(frozen=True)
class _Shares(Sequence):
    """Each tile with its share of the sources, made as it is sent: together they are tiles × dates."""

    grid: Grid
    tiles: list[Window]
    sources: Sequence[Images]

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, index: Any) -> Any:
        tile = self.tiles[index]
        return tile, *(images.near(self.grid, tile) for images in self.sources)


def _store(cube: Cube, layers: Layers, share: tuple) -> None:
    # The cube writes its record only once this has ended, and so after the reader's last check.
    def read() -> Iterator[NDArray]:
        with Reader(cube.grid) as reader:
            yield from layers(reader, *share)

    cube.write(share[0], read())
