"""The stratified random design of Rentschler et al. (2022): count each stratum's cells, then draw."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate
from cloudmap.errors import InputError, suggest
from cloudmap.grid import Grid, Window
from cloudmap.job.job import Job
from cloudmap.job.model import ModelSection
from cloudmap.pipeline.design.request import Chosen, DesignRequest
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.tasks import Results
from cloudmap.soil.sampling.landforms import POSITION_OF_FORM, POSITIONS, geomorphons
from cloudmap.soil.sampling.strata import allocate, tickets
from cloudmap.store.cube import Cube

REACH, MOST_REACH = 10, 200
"""How far landforms are judged, in cells."""
MOST_STRATA = 10_000


def strata_job(job: Job, request: DesignRequest) -> Job:
    """The job without its samples, and with no more of its covariates than the strata need."""
    usable = {
        name: own for name, own in job.covariates.items() if own.kind in ("terrain", "categorical")
    }
    if not usable:
        raise InputError(
            'Strata come from covariates of kind "terrain" or "categorical". Add one to the job.'
        )
    for name in request.by:
        if name not in usable:
            raise InputError(
                f"--by {name!r} is not a terrain or categorical covariate. {suggest(name, usable)}"
            )
    elevation = {"attributes": ("elevation",), "octaves": 0}
    covariates = {
        name: usable[name].model_copy(update=elevation if usable[name].kind == "terrain" else {})
        for name in request.by or usable
    }
    without_samples: dict[str, object] = {
        "samples": None,
        "properties": {},
        "derived": {},
        "model": ModelSection(),
    }
    return job.model_copy(update=without_samples | {"covariates": covariates})


@dataclass(frozen=True)
class _Strata:
    """A stratum is a class of each covariate. An elevation model's classes are its landforms."""

    grid: Grid
    area: Cube | None
    covariates: tuple[Covariate, ...]
    reach: int

    def of(self, tile: Window) -> tuple[NDArray, NDArray, NDArray]:
        """The (stratum, covariate) classes in a tile, and each usable cell's stratum and index."""
        classes = np.array([self._classes(own, tile) for own in self.covariates])
        usable = np.isfinite(classes).all(axis=0)
        if self.area:
            usable &= self.area.read(tile)[0] == 1
        classes, stratum = classes[:, usable].astype(np.int64), np.zeros(usable.sum(), np.int64)
        for codes in classes:  # far faster than sorting whole rows
            joint = stratum * len(codes) + np.unique(codes, return_inverse=True)[1]
            _, first, stratum = np.unique(joint, return_index=True, return_inverse=True)
        rows, cols = np.nonzero(usable)
        return classes[:, first].T, stratum, (rows + tile.row) * self.grid.width + cols + tile.col

    def _classes(self, covariate: Covariate, tile: Window) -> NDArray:
        layer = covariate.layers[0]
        if layer.categorical:
            return covariate.read(tile, [layer.name])[0]
        elevation = covariate.read(tile.grow(self.reach), [layer.name])[0]
        forms = geomorphons(elevation, (self.grid.dy, self.grid.dx), self.reach)
        return np.where(forms < 0, np.nan, POSITION_OF_FORM[forms])

    def describe(self, codes: tuple[int, ...]) -> dict[str, object]:
        layers = (own.layers[0] for own in self.covariates)
        return {
            f"{layer.covariate}_class": dict(layer.legend).get(code, code)
            if layer.categorical
            else POSITIONS[code]
            for layer, code in zip(layers, codes, strict=True)
        }


@dataclass(frozen=True)
class _Count:
    strata: _Strata
    tile: Window

    def run(self) -> dict[str, NDArray]:
        classes, stratum, _ = self.strata.of(self.tile)
        return {"classes": classes, "cells": np.bincount(stratum)}


@dataclass(frozen=True, eq=False)
class _Draw:
    """The cells whose ticket is under their stratum's limit. ``limits`` follows the tile's own strata."""

    strata: _Strata
    tile: Window
    limits: NDArray
    seed: int

    def run(self) -> dict[str, NDArray]:
        _, stratum, cells = self.strata.of(self.tile)
        drawn = tickets(cells, self.seed) < self.limits[stratum]
        return {"stratum": stratum[drawn], "cells": cells[drawn]}


def stratified(plan: Plan, request: DesignRequest, results: Results) -> Chosen:
    """``plan`` is that of ``strata_job``. A cell that lacks a class is in no stratum."""
    grid, area = plan.workspace.grid, plan.area_cube
    strata = _Strata(grid, area, plan.stack.covariates, _reach(request.radius, grid))
    counting = [_Count(strata, tile) for tile in plan.workspace.tiling.tiles()]
    results.complete(counting)
    by_tile = [results.address(task).get() for task in counting]
    sizes = _sizes(by_tile)
    cells, number = np.array(list(sizes.values())), {codes: i for i, codes in enumerate(sizes)}
    wanted = allocate(cells, request.sites, request.least)
    # Fewer tickets than are wanted fall under such a limit less than once in 10¹⁹ draws.
    limits = (2 * wanted + 60) / cells
    numbers = [
        np.array([number[tuple(own)] for own in found["classes"].tolist()], np.intp)
        for found in by_tile
    ]
    drawing = [
        _Draw(strata, task.tile, limits[own], request.seed)
        for task, own in zip(counting, numbers, strict=True)
    ]
    results.complete(drawing)
    drawn = [results.address(task).get() for task in drawing]
    stratum = np.concatenate(
        [own[found["stratum"]] for own, found in zip(numbers, drawn, strict=True)]
    )
    index = np.concatenate([found["cells"] for found in drawn])
    order = np.lexsort((tickets(index, request.seed), stratum))
    rank = np.arange(len(order)) - np.searchsorted(stratum[order], stratum[order])
    chosen = order[rank < wanted[stratum[order]]]
    hectares = cells * grid.dx * grid.dy / 1e4
    table = [
        {
            "stratum": i + 1,
            **strata.describe(codes),
            "hectares": float(hectares[i]),
            "sites": int(wanted[i]),
        }
        for codes, i in number.items()
    ]
    columns = {name: [table[i][name] for i in stratum[chosen]] for name in list(table[0])[:-2]}
    columns["hectares"] = (hectares / np.maximum(wanted, 1))[stratum[chosen]].tolist()
    rows, cols = np.divmod(index[chosen], grid.width)
    return Chosen(rows, cols, columns, table)


def _reach(radius: float | None, grid: Grid) -> int:
    if radius is not None and not grid.dx <= radius <= MOST_REACH * grid.dx:
        raise InputError(
            f"--radius {radius:g} does not suit the grid. Give {grid.dx:g} to {MOST_REACH * grid.dx:g} m."
        )
    return REACH if radius is None else round(radius / grid.dx)


def _sizes(by_tile: list[dict[str, NDArray]]) -> dict[tuple[int, ...], int]:
    sizes: Counter[tuple[int, ...]] = Counter()
    for found in by_tile:
        sizes.update(
            dict(zip(map(tuple, found["classes"].tolist()), found["cells"].tolist(), strict=True))
        )
    if not 0 < len(sizes) <= MOST_STRATA:
        raise InputError(
            f"The classes make {len(sizes):,} strata in the area, and a design takes 1 to {MOST_STRATA:,}. "
            "Choose other covariates with --by."
        )
    return dict(sorted(sizes.items()))
