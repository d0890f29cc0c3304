"""Steps: the cubes of a terrain covariate, each with the way to compute what it lacks."""

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.engine import Engine, Item, Result, complete
from cloudmap.grid import Tiling, Window
from cloudmap.store.cube import Cube
from cloudmap.terrain.taps import Filter

VERSION = 1
"""Of every terrain algorithm. Raise it when any value changes."""
LABEL = "derive"


class Band(NamedTuple):
    """One layer of a cube."""

    cube: Cube
    name: str

    @property
    def tiling(self) -> Tiling:
        return self.cube.tiling

    def read(self, window: Window) -> NDArray[np.float32]:
        return self.cube.read(window, [self.name])[0]

    def filtered(self, taps: Filter) -> NDArray[np.float32]:
        return taps.average(self.read(taps.source))


@dataclass(frozen=True)
class Step:
    cube: Cube
    run: Callable[[Engine, Cube], None]

    @property
    def is_small(self) -> bool:
        return self.cube.tiling.shape == (1, 1)


@dataclass
class Chain:
    """Steps in the order in which they must run.

    A step's key comes from its function's name and inputs, so planning it twice adds it once.
    """

    workspace: Workspace
    steps: list[Step] = field(default_factory=list)

    def add(
        self, tiling: Tiling, names: Sequence[str], run: Callable[..., None], *inputs: object
    ) -> dict[str, Band]:
        """Plan ``run(*inputs, engine, cube)``, which stores the tiles that the cube lacks."""
        return self._add(tiling, names, partial(run, *inputs), (run.__name__, inputs))

    def add_tiles(
        self, tiling: Tiling, names: Sequence[str], make: Callable[..., Iterable], *inputs: object
    ) -> dict[str, Band]:
        """Plan ``make(*inputs, tile)``, which gives the layers of one tile."""
        run = partial(_by_tile, partial(make, *inputs))
        return self._add(tiling, names, run, (make.__name__, inputs))

    def add_whole(
        self, tiling: Tiling, name: str, make: Callable[..., NDArray], *inputs: object
    ) -> Band:
        """Plan ``make(*inputs)``, which gives all of one layer."""
        run = partial(_at_once, partial(make, *inputs))
        return self._add(tiling, [name], run, (make.__name__, inputs))[name]

    def _add(
        self, tiling: Tiling, names: Sequence[str], run: Callable, recipe: object
    ) -> dict[str, Band]:
        cube = self.workspace.cube("derive", names, ("terrain", VERSION, recipe), tiling)
        if all(step.cube != cube for step in self.steps):
            self.steps.append(Step(cube, run))
        return {name: Band(cube, name) for name in names}


def run_chains(engine: Engine, chains: Sequence[Sequence[Step]]) -> None:
    """Run independent chains side by side, leaving out the steps that are finished."""
    stoppable = _Stoppable(engine, threading.Event())
    pool = ThreadPoolExecutor(8)
    try:
        for future in as_completed([pool.submit(_run_chain, stoppable, c) for c in chains]):
            future.result()
    finally:
        stoppable.stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _run_chain(engine: Engine, chain: Sequence[Step]) -> None:
    lacking = (
        chain[0].cube.folder.overlapped(lambda step: step.cube.pending(), chain) if chain else ()
    )
    unfinished = list(itertools.compress(chain, lacking))
    for small, steps in itertools.groupby(unfinished, lambda step: step.is_small):
        if small:  # one task, since a round trip to the cluster would take longer than the work
            engine.map(LABEL, partial(_run_steps, _InPlace()), [tuple(steps)])
        else:
            _run_steps(engine, steps)


def _run_steps(engine: Engine, steps: Iterable[Step]) -> None:
    for step in steps:
        step.run(engine, step.cube)


def _by_tile(make: Callable[[Window], Iterable[NDArray]], engine: Engine, cube: Cube) -> None:
    complete(engine, LABEL, cube, make, light=True)


def _at_once(make: Callable[[], NDArray], engine: Engine, cube: Cube) -> None:
    engine.map(LABEL, partial(_store_whole, make), [cube])


def _store_whole(make: Callable[[], NDArray], cube: Cube) -> None:
    layer = make()
    for tile in cube.pending():
        cube.write(tile, [layer[tile.slices]])


class _InPlace:
    """An engine within one task."""

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        return [task(item) for item in items]


@dataclass(frozen=True)
class _Stoppable:
    """Keeps the other chains from starting more work once one fails or the user interrupts."""

    engine: Engine
    stop: threading.Event

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        if self.stop.is_set():
            raise CancelledError
        return self.engine.map(label, task, items)
