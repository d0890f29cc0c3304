"""The predict stage: one task a tile, which reads its covariates once for many maps."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.engine import Engine
from cloudmap.grid import Window
from cloudmap.models.joint import propagate
from cloudmap.pipeline.cells import Cells
from cloudmap.pipeline.fitting import load_model
from cloudmap.pipeline.products import Formula, Output
from cloudmap.store.cube import Cube
from cloudmap.store.shelf import Stored, part

if TYPE_CHECKING:
    from cloudmap.validation.applicability import Applicability

VERSION = 1
OUTPUT_BYTES = 300 << 20
"""A tile whose maps need more is shared among tasks."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """How some outputs are predicted: from a model and an area for each target, through a formula."""

    models: tuple[Stored, ...]
    areas: tuple[Stored, ...]
    outputs: tuple[Output, ...]
    formula: Formula | None = None
    correlation: NDArray[np.float64] | None = None

    def cubes(self, workspace: Workspace, mapped: Cube) -> list[Cube]:
        shared = VERSION, mapped, self.models, self.areas, self.formula, self.correlation
        return [
            workspace.cube("predict", output.statistics.names, (shared, i, output.statistics))
            for i, output in enumerate(self.outputs)
        ]


Work = tuple[Recipe, list[Cube]]


def predict(
    recipes: Sequence[Recipe],
    cells: Cells,
    workspace: Workspace,
    engine: Engine,
    slots: int,
) -> dict[Output, Cube]:
    """Store each output's statistics. About ``slots`` tasks run at once."""
    work = [(recipe, recipe.cubes(workspace, cells.coverage)) for recipe in recipes]
    needs: dict[Window, list[Work]] = defaultdict(list)
    for own in work:
        for tile in dict.fromkeys(tile for cube in own[1] for tile in cube.pending()):
            needs[tile].append(own)
    tasks = [
        (tile, share)
        for tile, own in needs.items()
        for share in _shares(tile, own, math.ceil(2 * slots / len(needs)))
    ]
    tasks.sort(key=lambda task: -task[0].size * len(task[1]))
    engine.map("predict", partial(_predict_tile, cells), tasks)
    return {
        output: cube
        for recipe, cubes in work
        for output, cube in zip(recipe.outputs, cubes, strict=True)
    }


def _shares(tile: Window, work: list[Work], least: int) -> list[list[Work]]:
    """Split a tile's maps among enough tasks to fit in memory and to keep the workers busy."""
    layers = sum(len(cube.names) for _, cubes in work for cube in cubes)
    count = min(max(least, math.ceil(4 * layers * tile.size / OUTPUT_BYTES)), len(work))
    work = sorted(
        work, key=lambda own: own[0].outputs[0].depth or ()
    )  # formulas share a depth's models
    return [work[len(work) * i // count : len(work) * (i + 1) // count] for i in range(count)]


@lru_cache(maxsize=32)
def _load_area(stored: Stored) -> "Applicability":
    from cloudmap.validation.applicability import Applicability

    return Applicability.from_arrays(part(stored.get(), "applicability"))


def _predict_tile(cells: Cells, task: tuple[Window, list[Work]]) -> None:
    tile, work = task
    wanted = cells.mapped(tile)
    maps = {
        cube: np.full((len(cube.names), tile.size), np.nan, np.float32)
        for _, cubes in work
        for cube in cubes
    }
    if wanted.any():
        models = {stored: load_model(stored) for recipe, _ in work for stored in recipe.models}
        areas = {stored: _load_area(stored) for recipe, _ in work for stored in recipe.areas}
        used = [own.columns for own in models.values()] + [own.columns for own in areas.values()]
        needed = sorted(set().union(*used))
        for positions, values in cells.batches(tile, wanted, needed):
            predicted = {
                key: own.predict(_columns(values, needed, own.columns))
                for key, own in models.items()
            }
            inside = {
                key: own.contains(_columns(values, needed, own.columns))
                for key, own in areas.items()
            }
            for recipe, cubes in work:
                found: Sequence = [predicted[stored] for stored in recipe.models]
                if recipe.formula and recipe.correlation is not None:
                    found = propagate(recipe.formula, found, recipe.correlation)
                applicable = np.all([inside[stored] for stored in recipe.areas], axis=0)
                for output, cube, distribution in zip(recipe.outputs, cubes, found, strict=True):
                    statistics = np.array(
                        output.statistics.of(distribution, applicable), np.float32
                    )
                    maps[cube][:, positions] = np.where(
                        np.isfinite(statistics[0]), statistics, np.nan
                    )
    for cube, layers in maps.items():
        cube.write(tile, layers.reshape(-1, *tile.shape))


def _columns(values: NDArray, held: list[int], wanted: tuple[int, ...]) -> NDArray:
    return (values if list(wanted) == held else values[np.searchsorted(held, wanted)]).T
