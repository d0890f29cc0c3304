"""How covariates get their tiles computed, without knowing on what cluster."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, Self

import dask
from numpy.typing import NDArray

from cloudmap.grid import Window
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder
from cloudmap.store.overlap import LANES, Item, Result, overlapped

# Scheduling a task takes longer than storing a small tile, so where those are many they share one.
TASK_VALUES, LEAST_TASKS = 1 << 21, 8


class Engine(Protocol):
    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Run one Dask task an item, and wait. Several threads may call this at once.

        A task may run twice. It carries addresses, not pixels, and returns something small. Calls
        with the same ``label`` share a progress bar.
        """


@dataclass(frozen=True)
class Light(Generic[Item, Result]):
    """A task that is short and holds only a few layers, so an engine may run several items in one.

    If it ``waits`` on the network they run side by side, so it must start no lanes of its own.
    """

    task: Callable[[Item], Result]
    waits: bool = False

    @classmethod
    def on(cls, store: Folder, task: Callable[[Item], Result]) -> Self:
        return cls(task, not store.is_local)

    def __call__(self, item: Item) -> Result:
        return self.task(item)

    def together(self, items: Sequence[Item]) -> list[Result]:
        return list(overlapped(self.task, items, len(items) if self.waits else 1))


@dataclass(frozen=True)
class Bundles(Sequence):
    """More items than ``slots`` in even runs of up to ``LANES``, the same number of runs for each slot."""

    items: Sequence
    slots: int

    def __len__(self) -> int:
        return self.slots * math.ceil(len(self.items) / (self.slots * LANES))

    def __getitem__(self, index: Any) -> Any:
        start, stop = (len(self.items) * edge // len(self) for edge in (index, index + 1))
        return [self.items[i] for i in range(start, stop)]


class Threads:
    """An engine on Dask's threaded scheduler, in this process."""

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        # The partial keeps Dask from looking inside the item for graphs of its own.
        calls = [dask.delayed(partial(task, item), pure=False)() for item in items]
        return list(dask.compute(*calls, scheduler="threads"))


def tiles_in_a_task(tiles: int, values: int) -> int:
    """How many of the tiles share a task, if it holds so many values for each."""
    return max(min(TASK_VALUES // values, tiles // LEAST_TASKS), 1)


def complete(
    engine: Engine,
    label: str,
    cube: Cube,
    make: Callable[[Window], Iterable[NDArray]],
    light: bool = False,
) -> None:
    """Compute and store the tiles that a cube lacks. ``make`` gives every layer of one tile.

    With ``light``, it is short and holds only a few layers.
    """
    tiles = cube.pending()
    each = tiles_in_a_task(len(tiles), len(cube.names) * cube.tiling.size**2)
    store = partial(_store, cube, make)
    engine.map(
        label,
        Light.on(cube.folder, store) if light else store,
        [tiles[i : i + each] for i in range(0, len(tiles), each)],
    )


def _store(
    cube: Cube, make: Callable[[Window], Iterable[NDArray]], tiles: Sequence[Window]
) -> None:
    for tile in tiles:
        cube.write(tile, make(tile))
