"""A tiled Zarr array with a record of which tiles are finished.

Zarr reads a missing chunk as fill and stores no all-NaN chunk, so neither values nor objects show
what is done. Each tile therefore gets a record, after its chunks, of how many valid cells each
layer has there. Chunks are coded here, not through the zarr library, so that a missing or damaged
one is never taken for nodata.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numcodecs import CRC32C, Blosc
from numpy.typing import NDArray

from cloudmap.errors import LostResultError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.store.blocks import decompress_rows
from cloudmap.store.folder import Folder
from cloudmap.store.recent import CHUNKS

CODEC = Blosc("lz4", 5, Blosc.SHUFFLE)
_BLOSC = {
    "cname": CODEC.cname,
    "clevel": CODEC.clevel,
    "shuffle": "shuffle",
    "typesize": 4,
    "blocksize": 0,
}
_CHECKSUM_BYTES = 4
_FETCHED_TOGETHER = 9
_RECORD = re.compile(rb"\[(0|[1-9]\d*)(, (0|[1-9]\d*))*\]")


@dataclass(frozen=True)
class Cube:
    """A float32 Zarr 3 array of (layer, y, x), with one chunk for each layer of each tile.

    NaN marks missing cells. The folder's name is the cube's key.
    """

    folder: Folder
    tiling: Tiling
    names: tuple[str, ...]

    @property
    def key(self) -> str:
        return self.folder.url.rpartition("/")[2]

    @property
    def grid(self) -> Grid:
        return self.tiling.grid

    def pending(self) -> list[Window]:
        """The tiles without a record. Creates the array if it is absent."""
        done = (self.folder / "done").names()
        if not done and not self.folder.exists("zarr.json"):
            self.folder.write_json("zarr.json", self._metadata())
        return [tile for tile in self.tiling.tiles() if self._label(tile) not in done]

    def write(self, window: Window, layers: Iterable[NDArray]) -> None:
        """Store every layer of a window of whole tiles, in order, and then their records."""
        valid: dict[Window, list[int]] = {tile: [] for tile in self.tiling.tiles(window)}
        with self.folder.writing() as write:
            for index, (_, layer) in enumerate(zip(self.names, layers, strict=True)):
                if layer.shape != window.shape:
                    raise ValueError(f"a layer of shape {layer.shape} does not fit {window}")
                for tile, counts in valid.items():
                    chunk = self._filled(layer[tile.within(window)], tile)
                    counts.append(chunk.size - int(np.count_nonzero(np.isnan(chunk))))
                    if counts[-1]:
                        write(self._chunk(index, tile), bytes(CRC32C().encode(CODEC.encode(chunk))))
        self.folder.write_many(
            {self._record(tile): json.dumps(counts).encode() for tile, counts in valid.items()}
        )

    def read(self, window: Window, names: Sequence[str] | None = None) -> NDArray[np.float32]:
        """The named layers, or all, as (layer, y, x). Cells off the grid or the area are NaN."""
        indices = range(len(self.names)) if names is None else [self.names.index(n) for n in names]
        out = np.empty((len(indices), *window.shape), np.float32)
        tiles = list(self.tiling.tiles(window))
        if sum(tile.overlap(window).size for tile in tiles) < window.size:
            out.fill(np.nan)
        wanted = [(slot, index, tile) for tile in tiles for slot, index in enumerate(indices)]
        chunk = np.empty(self._chunk_shape, np.float32)
        for start in range(0, len(wanted), _FETCHED_TOGETHER):
            batch = wanted[start : start + _FETCHED_TOGETHER]
            stored = self._contents([self._chunk(index, tile) for _, index, tile in batch])
            for slot, index, tile in batch:
                name, part = self._chunk(index, tile), tile.overlap(window)
                content = stored[name]
                if part == window and window.shape == chunk.shape:
                    self._decode(content, index, tile, part, out[slot])
                else:
                    self._decode(content, index, tile, part, chunk)
                    out[slot][part.within(window)] = chunk[part.within(tile)]
                if content and window != tile and not self.folder.is_local:
                    CHUNKS.keep(self.folder.path(name), content)
        return out

    def fetch(self, tile: Window, name: str) -> tuple[NDArray[np.float32], bytes | None]:
        """One layer of a tile, and its whole chunk as Blosc packed it, or None if all is missing."""
        index, chunk = self.names.index(name), np.empty(self._chunk_shape, np.float32)
        (content,) = self.folder.read_many([self._chunk(index, tile)])
        self._decode(content, index, tile, tile, chunk)
        return chunk[: tile.height, : tile.width], content and content[:-_CHECKSUM_BYTES]

    def missing(self, tile: Window, names: Sequence[str]) -> NDArray[np.bool_]:
        """Where a tile lacks any of the named layers. Those that its record shows whole are not read."""
        (valid,) = self._counts([tile])
        lacking = np.zeros(tile.shape, bool)
        for name in names:
            if valid is None or valid[self.names.index(name)] < tile.size:
                lacking |= np.isnan(self.read(tile, [name])[0])
        return lacking

    def valid_cells(self) -> NDArray[np.int64]:
        """How many cells of each layer are not missing."""
        tiles = list(self.tiling.tiles())
        counts = self._counts(tiles)
        if None in counts:
            tile = tiles[counts.index(None)]
            self._lost(self._record(tile), tile, "is missing or damaged")
        return np.array(counts, dtype=np.int64).sum(axis=0)

    def _contents(self, names: Sequence[str]) -> dict[str, bytes | None]:
        found = {name: CHUNKS.get(self.folder.path(name)) for name in names}
        if absent := [name for name, content in found.items() if content is None]:
            found.update(zip(absent, self.folder.read_many(absent), strict=True))
        return found

    def _counts(self, tiles: Sequence[Window]) -> list[list[int] | None]:
        """Each tile's record, or None where it has no sound one."""
        records = self.folder.read_many([self._record(tile) for tile in tiles])
        found: list[list[int]] = [
            json.loads(own) if own and _RECORD.fullmatch(own) else [] for own in records
        ]
        return [counts if len(counts) == len(self.names) else None for counts in found]

    @property
    def _chunk_shape(self) -> tuple[int, int]:
        return self.tiling.tile(0, 0).shape

    def _label(self, tile: Window) -> str:
        return "{}.{}".format(*self.tiling.index(tile))

    def _record(self, tile: Window) -> str:
        return f"done/{self._label(tile)}"

    def _chunk(self, index: int, tile: Window) -> str:
        return f"c.{index}.{self._label(tile)}"

    def _filled(self, layer: NDArray, tile: Window) -> NDArray[np.float32]:
        """A tile's cells as a whole chunk."""
        if layer.shape != self.tiling.tile(*self.tiling.index(tile)).shape:
            raise ValueError(f"a layer of shape {layer.shape} does not fill {tile}")
        if layer.shape == self._chunk_shape:
            return np.ascontiguousarray(layer, dtype="<f4")
        chunk = np.full(self._chunk_shape, np.nan, "<f4")
        chunk[: tile.height, : tile.width] = layer
        return chunk

    def _decode(
        self, content: bytes | None, index: int, tile: Window, part: Window, out: NDArray
    ) -> None:
        """Fill at least ``part`` of a tile's chunk."""
        if content is None:
            (valid,) = self._counts([tile])
            if valid is None or valid[index]:
                self._lost(self._chunk(index, tile), tile, "is missing")
            out.fill(np.nan)
            return
        try:
            decompress_rows(memoryview(CRC32C().decode(content)), part.within(tile)[0], out)
        except (RuntimeError, ValueError):
            self._lost(self._chunk(index, tile), tile, "is damaged")

    def _lost(self, name: str, tile: Window, fault: str) -> NoReturn:
        """Withdraw the record of this tile and of any other that lacks a chunk, then fail."""
        present, tiles = self.folder.names(), list(self.tiling.tiles())
        for other, valid in zip(tiles, self._counts(tiles), strict=True):
            needed = {self._chunk(i, other) for i, count in enumerate(valid or []) if count}
            if other == tile or valid is None or not needed <= present:
                self.folder.remove(self._record(other))
        raise LostResultError(f"The stored {self.folder.path(name)} {fault}.")

    def _metadata(self) -> dict[str, object]:
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [len(self.names), *self.grid.window.shape],
            "dimension_names": ["layer", "y", "x"],
            "data_type": "float32",
            "fill_value": "NaN",
            "chunk_grid": {
                "name": "regular",
                "configuration": {"chunk_shape": [1, *self._chunk_shape]},
            },
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "blosc", "configuration": _BLOSC},
                {"name": "crc32c"},
            ],
            "attributes": {
                "layers": self.names,
                "crs": self.grid.crs,
                "transform": self.grid.transform[:6],
            },
        }
