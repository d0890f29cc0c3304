"""The one reader: assets in, values on the job's grid out."""

from __future__ import annotations

import contextlib
import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import rasterio
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.grid import Grid, Window
from cloudmap.sources import files, gdal
from cloudmap.sources.asset import Asset, File, reaching
from cloudmap.sources.bands import Bands
from cloudmap.sources.decode import decode
from cloudmap.sources.footprints import Pixels, remembered

MOST_PIXELS = 1 << 22
"""A window that needs more source pixels than this is read in parts."""
MOST_OPEN = 32


@dataclass(frozen=True)
class _Piece:
    """An asset and its place on the pixel lattice that it shares with others."""

    asset: Asset
    extent: Window


class Reader:
    """Reads assets onto a grid, for one task in one thread.

    It keeps files open and reuses footprints, so later bands and dates of a window are cheap. Store
    what it has read only after ``confirm``, which leaving its ``with`` block calls too.
    Overviews are never used, since nothing says how they were resampled.
    """

    def __init__(self, grid: Grid, beside: Reader | None = None) -> None:
        """A reader for another thread shares the footprints of the one that it works ``beside``."""
        self.grid = grid
        self._environment = gdal.environment()
        self._open: dict[File, rasterio.DatasetReader] = {}
        self._bands = Bands()
        self._used: set[File] = set()
        self._footprints: Callable = beside._footprints if beside else remembered(grid)

    def __enter__(self) -> Reader:
        self._environment.__enter__()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for dataset in self._open.values():
            dataset.close()
        self._environment.__exit__()
        if failure is None:
            self.confirm()

    def confirm(self) -> None:
        """Raise unless each file that was read since the last call is still as the plan found it."""
        while self._used:
            files.confirm_unchanged(self._used.pop())

    def read(
        self, assets: Sequence[Asset], window: Window, classes: bool = False
    ) -> NDArray[np.float32]:
        """The mosaic of the assets as (y, x), NaN where none has a value. The first valid one wins.

        Assets whose pixels line up are joined before resampling, so their seams leave no trace.
        """
        placed, out = self._placed(assets, window), None
        for pixels, neighbours in itertools.groupby(placed, key=operator.itemgetter(0)):
            run, joined = (
                [piece for _, piece in neighbours],
                [p for own, p in placed if own is pixels],
            )
            values = self._read_lattice(pixels, joined, window, classes)
            if len(run) < len(joined):  # other assets lie between these, and keep their turn
                values[np.isnan(self._read_lattice(pixels, run, window, classes))] = np.nan
            out = _fill(out, values)
        return np.full(window.shape, np.nan, np.float32) if out is None else out

    def _placed(self, assets: Sequence[Asset], window: Window) -> list[tuple[Pixels, _Piece]]:
        """The assets that may reach a window, each on the lattice of the first that it lines up with."""
        bounds = self.grid.crop(window.grow(1)).bounds
        lattices: dict[Pixels, Pixels] = {}
        placed = []
        for asset in reaching(assets, bounds):
            own, shape = self._layout(asset)
            shared = next((pixels for pixels in lattices if pixels.offset(own)), own)
            extent = Window(*(shared.offset(own) or (0, 0)), *shape)
            placed.append((lattices.setdefault(shared, shared), _Piece(asset, extent)))
        return placed

    def _layout(self, asset: Asset) -> tuple[Pixels, tuple[int, int]]:
        self._used.update((asset.file, *asset.sidecars))
        dataset = gdal.retrying(asset.file, partial(self._dataset, asset.file))
        return Pixels.of(dataset.crs.wkt, dataset.transform, dataset.width), dataset.shape

    def _read_lattice(
        self, pixels: Pixels, pieces: list[_Piece], window: Window, classes: bool
    ) -> NDArray[np.float32]:
        if offset := pixels.offset(Pixels(self.grid.crs, self.grid.transform, pixels.west)):
            return self._paste(pieces, window.shift(*offset), classes)
        boxes = self._footprints(window, pixels)
        held = _hull([piece.extent.overlap(boxes.cover) for piece in pieces])
        if held.size == 0:
            return np.full(window.shape, np.nan, np.float32)
        if held.size > MOST_PIXELS and window.size > 1:
            axis, parts = _halves(window)
            return np.concatenate(
                [self._read_lattice(pixels, pieces, part, classes) for part in parts], axis
            )
        from cloudmap.sources.resample import resample  # numba loads only if a source needs it

        return resample(self._paste(pieces, held, classes), held, boxes, classes)

    def _paste(self, pieces: list[_Piece], held: Window, classes: bool) -> NDArray[np.float32]:
        out = None
        for piece in pieces:
            part = piece.extent.overlap(held)
            if part.size == 0:
                continue
            inside = part.shift(-piece.extent.row, -piece.extent.col)
            values = gdal.retrying(
                piece.asset.file, partial(self._decode, piece.asset, inside, classes)
            )
            for rule in piece.asset.rules:
                values = rule.apply(values, partial(self._beside, piece.asset, inside))
            if out is None and part == held:
                out = values
                continue
            if out is None:
                out = np.full(held.shape, np.nan, np.float32)
            _fill(out[part.within(held)], values)
        return np.full(held.shape, np.nan, np.float32) if out is None else out

    def _beside(
        self, asset: Asset, part: Window, others: Sequence[Asset], classes: bool
    ) -> NDArray[np.float32]:
        """The mosaic of other assets at some pixels of one: the value under each pixel's centre."""
        pixels, out = self._layout(asset)[0], None
        for other in others:
            own, shape = self._layout(other)
            under = own.under(pixels, part)
            if under is None:
                raise InputError(
                    f"{other.file.address} is read together with {asset.file.address}, but has "
                    "another coordinate system or rotation. Warp it to match, as with `gdalwarp`."
                )
            rows, cols = under
            held = Window.around(rows, cols)
            values = self._paste([_Piece(other, Window(0, 0, *shape))], held, classes)
            if not own.offset(pixels):
                values = values.take(cols - held.col, axis=1).take(rows - held.row, axis=0)
            out = _fill(out, values)
        return np.full(part.shape, np.nan, np.float32) if out is None else out

    def _decode(self, asset: Asset, part: Window, classes: bool) -> NDArray[np.float32]:
        with contextlib.ExitStack() as on_failure:
            dataset = self._dataset(asset.file)
            on_failure.callback(lambda: self._open.pop(asset.file).close())
            values = decode(dataset, asset, part, classes, self._bands)
            on_failure.pop_all()
        return values

    def _dataset(self, file: File) -> rasterio.DatasetReader:
        if file not in self._open:
            if len(self._open) == MOST_OPEN:
                self._open.pop(next(iter(self._open))).close()
            self._open[file] = gdal.open_raster(file)
        return self._open[file]


def _fill(out: NDArray[np.float32] | None, values: NDArray[np.float32]) -> NDArray[np.float32]:
    if out is None:
        return values
    np.copyto(out, values, where=np.isnan(out))
    return out


def _hull(windows: list[Window]) -> Window:
    corners = [
        corner
        for w in windows
        if w.size
        for corner in ((w.row, w.col), (w.row + w.height - 1, w.col + w.width - 1))
    ]
    return Window.around(*np.transpose(corners)) if corners else Window(0, 0, 0, 0)


def _halves(window: Window) -> tuple[int, list[Window]]:
    row, col, height, width = window
    if height >= width:
        cut = height // 2
        return 0, [Window(row, col, cut, width), Window(row + cut, col, height - cut, width)]
    cut = width // 2
    return 1, [Window(row, col, height, cut), Window(row, col + cut, height, width - cut)]
