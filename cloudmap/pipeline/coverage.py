"""Which cells are mapped: those in the area that have every numeric covariate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, lanes
from cloudmap.covariates.engine import Engine, Light, complete
from cloudmap.errors import InputError
from cloudmap.grid import Window
from cloudmap.pipeline.plan import Plan
from cloudmap.store.cube import Cube
from cloudmap.store.keys import fingerprint
from cloudmap.store.overlap import overlapped
from cloudmap.store.shelf import Stored, absent

VERSION = 1
SPREAD = 1000
"""About how many points stand for the mapped cells."""


@dataclass(frozen=True)
class Coverage:
    """``cube`` marks with 1 the cells that are ``mapped``, in the ``area``, and lost to each covariate."""

    cube: Cube
    area_cells: int
    mapped_cells: int
    lost_cells: dict[str, int]


def name_of(covariate: Covariate) -> str:
    return covariate.layers[0].covariate


def coverage_cube(plan: Plan) -> Cube:
    names = ["mapped", "area", *(f"lacks {name_of(own)}" for own in plan.stack.covariates)]
    return plan.workspace.cube(
        "sample", names, ("coverage", VERSION, plan.area, plan.stack.covariates)
    )


def cover(plan: Plan, engine: Engine) -> Coverage:
    cube = coverage_cube(plan)
    area = plan.area_cube
    complete(engine, "sample", cube, partial(_cover_tile, area, plan.stack.covariates))
    mapped, inside, *lost = cube.valid_cells().tolist()
    coverage = Coverage(
        cube, inside, mapped, dict(zip(map(name_of, plan.stack.covariates), lost, strict=True))
    )
    if not inside:
        raise InputError("grid.area and grid.mask leave no cell to map. Check them.")
    if not mapped:
        worst = sorted(coverage.lost_cells.items(), key=lambda item: -item[1])[:3]
        shares = ", ".join(f"{name} lacks {cells / inside:.0%}" for name, cells in worst)
        raise InputError(
            f"No cell has every covariate: {shares} of the area. Remove or fill the worst."
        )
    return coverage


def _cover_tile(
    area: Cube | None, covariates: tuple[Covariate, ...], tile: Window
) -> Iterator[NDArray]:
    inside = np.ones(tile.shape, bool) if area is None else area.read(tile)[0] == 1
    lacking = overlapped(partial(_lacking, tile=tile), covariates, lanes(covariates))
    lost = [inside & own for own in lacking]
    unmarked = np.full(tile.shape, np.nan, np.float32)
    for marked in (inside & ~reduce(np.logical_or, lost), inside, *lost):
        yield np.where(marked, np.float32(1), unmarked) if marked.any() else unmarked


def _lacking(covariate: Covariate, tile: Window) -> NDArray[np.bool_]:
    # Coarser octaves have a value wherever the finest does.
    finest = min(layer.octave for layer in covariate.layers)
    names = [own.name for own in covariate.layers if not own.categorical and own.octave == finest]
    return covariate.missing(tile, names) if names else np.zeros(tile.shape, bool)


def spread_points(coverage: Coverage, engine: Engine) -> NDArray[np.float64]:
    """(n, 2) centres of mapped cells on a regular lattice."""
    cube = coverage.cube
    stored = Stored(cube.folder, fingerprint("spread", SPREAD))
    if absent([stored]):
        step = max(round(math.sqrt(coverage.mapped_cells / SPREAD)), 1)
        while not len(
            cells := np.vstack(
                engine.map(
                    "sample",
                    Light.on(cube.folder, partial(_lattice, cube, step)),
                    list(cube.tiling.tiles()),
                )
            )
        ):
            step //= 2
        rows, cols = np.unique(cells, axis=0).T
        stored.put({"xy": np.column_stack([cube.grid.x(cols), cube.grid.y(rows)])})
    return stored.get()["xy"]


def _lattice(cube: Cube, step: int, tile: Window) -> NDArray[np.int64]:
    row, col = (step // 2 - tile.row) % step, (step // 2 - tile.col) % step
    mapped = cube.read(tile, ["mapped"])[0, row::step, col::step] == 1
    return np.argwhere(mapped) * step + np.array([tile.row + row, tile.col + col])
