"""Covariates whose layers are stored as they are, and the reading of dated mosaics for a tile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.gaps import Gaps
from cloudmap.grid import Grid, Window
from cloudmap.sources.asset import reaching
from cloudmap.sources.reader import Reader
from cloudmap.sources.scenes import Dated
from cloudmap.store.overlap import LANES, overlapped

_FEW_CELLS = 1 << 19
"""A window this small is nearly all waiting, so more of its dates are read at once."""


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

    def missing(self, tile: Window, names: Sequence[str]) -> NDArray[np.bool_]:
        wanted = {layer.attribute for layer in self.layers if layer.name in names}
        held = ((cube, [name for name in cube.names if name in wanted]) for cube in self.cubes)
        return reduce(np.logical_or, (cube.missing(tile, own) for cube, own in held if own))


@dataclass(frozen=True)
class Images:
    """Dated mosaics, and how their gaps are filled."""

    dates: tuple[Dated, ...]
    gaps: Gaps

    def near(self, grid: Grid, window: Window) -> Self:
        reach = self.gaps.around(grid, window)
        return replace(
            self, dates=tuple(replace(d, assets=reaching(d.assets, reach)) for d in self.dates)
        )

    def read(self, reader: Reader, dated: Dated, window: Window) -> NDArray[np.float32]:
        return self.gaps.read(partial(reader.read, dated.assets), window, classes=False)

    def stream(self, reader: Reader, window: Window) -> Iterator[NDArray[np.float32]]:
        """Each date in turn. Where dates have remote files of their own, a few are read ahead."""
        by_date = ({file for own in dated.assets for file in own.files} for dated in self.dates)
        files = [file for own in by_date for file in own]
        # One reader inflates a stack of dates once, where each of several would do it again.
        if len(set(files)) < len(files) or not any(file.is_remote for file in files):
            return (self.read(reader, dated, window) for dated in self.dates)

        def apart(dated: Dated) -> NDArray[np.float32]:
            with Reader(reader.grid, beside=reader) as own:
                return self.read(own, dated, window)

        return overlapped(apart, self.dates, LANES * (2 if window.size <= _FEW_CELLS else 1))

    @property
    def address(self) -> str:
        """A file to name in messages."""
        return self.dates[0].assets[0].file.address
