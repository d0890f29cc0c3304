"""The tasks that read sources onto the grid: each takes a few tiles side by side, and opens a file once."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine, Light, tiles_in_a_task
from cloudmap.grid import Grid, Window
from cloudmap.sources.reader import Reader
from cloudmap.store.cube import Cube

MOST_TILES = 8
"""Of one task, so that its memory still follows the tile's size."""
UNCHECKED_BYTES = 16 << 20
"""Layers are held back until they fill this, since checking a remote file is a request."""


class Source(Protocol):
    def near(self, grid: Grid, window: Window) -> Self:
        """With only the assets that a window needs, so that its task does not carry the catalogue."""


Layers = Callable[..., Iterable[NDArray]]
"""Takes a reader, a window and each source, and gives the window's layers in turn."""


def ingest_sources(
    engine: Engine, cube: Cube, sources: Sequence[Source], layers: Layers, waits: bool = False
) -> None:
    """Store the tiles that a cube lacks. If each mostly ``waits`` on the network, some run together."""
    tiles, size = cube.pending(), cube.tiling.size
    count = min(tiles_in_a_task(len(tiles), size**2), MOST_TILES)
    shares = _Shares(cube.grid, _joined(tiles, count * size), sources)
    store = partial(_store, cube, layers)
    engine.map("ingest", Light(store, waits=True) if waits else store, shares)


def _joined(tiles: Sequence[Window], widest: int) -> list[Window]:
    """Tiles in row order, with neighbours in a row made one window. The widest come first."""
    windows: list[Window] = []
    for tile in tiles:
        last = windows[-1] if windows else None
        if (
            last
            and (last.row, last.col + last.width) == tile[:2]
            and last.width + tile.width <= widest
        ):
            windows[-1] = last._replace(width=last.width + tile.width)
        else:
            windows.append(tile)
    return sorted(windows, key=lambda window: -window.size)


@dataclass(frozen=True)
class _Shares(Sequence):
    """Each window with its share of the sources, made as it is sent: together they are tiles × dates."""

    grid: Grid
    windows: list[Window]
    sources: Sequence[Source]

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, index: Any) -> Any:
        window = self.windows[index]
        return window, *(source.near(self.grid, window) for source in self.sources)


def _store(cube: Cube, layers: Layers, share: tuple) -> None:
    # A task may run again over finished tiles, so no chunk is written before its files are checked.
    def read() -> Generator[NDArray, None, None]:
        held: list[NDArray] = []
        with Reader(cube.grid) as reader:
            for layer in layers(reader, *share):
                held.append(layer)
                if len(held) * layer.nbytes >= UNCHECKED_BYTES:
                    reader.confirm()
                    yield from held
                    held.clear()
        yield from held

    with contextlib.closing(read()) as each:
        cube.write(share[0], each)
