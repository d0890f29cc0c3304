"""Read the bands of a pixel-interleaved file in groups.

That is GDAL's default layout for a stack of dates. Every band of a block is compressed together, so
once a window outgrows GDAL's cache, reading band by band inflates the whole stack for each of them.
"""

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Interleaving

from cloudmap.grid import Window

GROUP_BYTES = 64 << 20
_MOST_GROUPS = 4
"""Enough for values, a mask, days and one more band, each in a file of its own."""


class Bands:
    """The stored numbers of open files, for one reader."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, Window], tuple[range, NDArray]] = {}

    def read(self, dataset: rasterio.DatasetReader, band: int, part: Window) -> NDArray:
        """One band. Its neighbours are read too, once a window has been asked for another band."""
        where = rasterio.windows.Window(part.col, part.row, part.width, part.height)
        if dataset.count == 1 or dataset.interleaving != Interleaving.pixel:
            return dataset.read(band, window=where)
        key = dataset.name, part
        held = self._groups.pop(key, None)
        if held is None or band not in held[0]:
            each = part.size * np.dtype(dataset.dtypes[band - 1]).itemsize
            alike = held is not None and len(set(dataset.dtypes)) == 1
            size = max(GROUP_BYTES // each, 1) if alike else 1
            first = band - (band - 1) % size
            group = range(first, min(first + size, dataset.count + 1))
            held = group, dataset.read(list(group), window=where)
        if len(self._groups) == _MOST_GROUPS:
            del self._groups[next(iter(self._groups))]
        self._groups[key] = held
        return held[1][band - held[0].start].copy()
