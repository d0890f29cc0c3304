"""How covariates get their tiles computed, without knowing on what cluster."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

import dask
from numpy.typing import NDArray

from cloudmap.grid import Window
from cloudmap.store.cube import Cube

# Scheduling a task takes longer than storing a small tile, so where those are many they share one.
TASK_VALUES, LEAST_TASKS = 1 << 21, 8

Item = TypeVar("Item")
Result = TypeVar("Result")


class Engine(Protocol):
    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Run one Dask task an item, and wait. Several threads may call this at once.

        A task may run twice. It carries addresses, not pixels, and returns something small. Calls
        with the same ``label`` share a progress bar.
        """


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
    engine: Engine, label: str, cube: Cube, make: Callable[[Window], Iterable[NDArray]]
) -> None:
    """Compute and store the tiles that a cube lacks. ``make`` gives every layer of one tile."""
    tiles = cube.pending()
    each = tiles_in_a_task(len(tiles), len(cube.names) * cube.tiling.size**2)
    engine.map(
        label,
        partial(_store, cube, make),
        [tiles[i : i + each] for i in range(0, len(tiles), each)],
    )


def _store(
    cube: Cube, make: Callable[[Window], Iterable[NDArray]], tiles: Sequence[Window]
) -> None:
    for tile in tiles:
        cube.write(tile, make(tile))
