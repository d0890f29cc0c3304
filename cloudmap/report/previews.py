"""Small copies of the maps, read from their overviews, within a budget that no map's size changes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cloudmap.grid import Grid
from cloudmap.report.axes import Axis
from cloudmap.report.colours import Scale
from cloudmap.report.contents import APPLICABLE, Map
from cloudmap.report.page import data_url
from cloudmap.sources import gdal
from cloudmap.sources.asset import File
from cloudmap.store.overlap import WIDE, overlapped

BUDGET = 6_000_000
"""Pixels, for all the maps of a page. Each takes about half a byte of it."""
LONGEST = 1600
"""Pixels along a side of one map."""
_WEIGHTS = {"mean": 6, "sd": 3, APPLICABLE: 3}


@dataclass(frozen=True, eq=False)
class Preview:
    """``values`` is (y, x) over the whole grid, with NaN where nothing is mapped."""

    map: Map
    values: NDArray[np.float32]
    scale: Scale

    @cached_property
    def url(self) -> str:
        return data_url(self.scale.png(self.values))

    @property
    def legend(self) -> Axis:
        return Axis(self.scale.low, self.scale.high, 0, 100)

    def within(self, side: int) -> NDArray[np.float32]:
        """The values by nearest neighbour, in a box of that side."""
        zoom = side / max(self.values.shape)
        rows, cols = (
            ((np.arange(count := max(round(n * zoom), 1)) + 0.5) * n / count).astype(int)
            for n in self.values.shape
        )
        return self.values[np.ix_(rows, cols)]


def read_previews(maps: Sequence[Map], grid: Grid) -> dict[Map, Preview]:
    weights = [_WEIGHTS.get(own.statistic, 1) for own in maps]
    shapes = [_shape(grid, BUDGET * weight / sum(weights)) for weight in weights]
    lanes = WIDE if "://" in maps[0].href else 2  # the other workers have nothing left to do
    read = overlapped(lambda pair: _read(*pair), zip(maps, shapes, strict=True), lanes)
    values = dict(zip(maps, read, strict=True))
    kin = defaultdict(list)
    for own in maps:
        kin[own.property, own.family].append(values[own])
    scales = {about: _scale(about[1], arrays) for about, arrays in kin.items()}
    return {own: Preview(own, values[own], scales[own.property, own.family]) for own in maps}


def _shape(grid: Grid, pixels: float) -> tuple[int, int]:
    """The shape of the finest overview, or of what would be one, that keeps to the budget."""
    excess = max(math.sqrt(grid.window.size / pixels), max(grid.window.shape) / LONGEST, 1)
    factor = 2 ** math.ceil(math.log2(excess))
    return max(grid.height // factor, 1), max(grid.width // factor, 1)


def _read(own: Map, shape: tuple[int, int]) -> NDArray[np.float32]:
    file = File(own.href, own.href)

    def read() -> NDArray[np.float32]:
        with gdal.environment(), gdal.open_raster(file) as dataset:
            return dataset.read(1, out_shape=shape, out_dtype="float32")

    return gdal.retrying(file, read)


def _scale(family: str, arrays: Sequence[NDArray]) -> Scale:
    if family == APPLICABLE:
        return Scale("outside-inside", 0, 1, steps=2)
    if family.startswith("above"):
        return Scale("cividis", 0, 1)
    return Scale.spanning("magma" if is_spread(family) else "viridis", arrays)


def is_spread(statistic: str) -> bool:
    return statistic.endswith("sd")
