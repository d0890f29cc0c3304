"""zones.csv: the mean of each map over each polygon, with an interval from the process's covariance.

One pass over the tiles adds up each zone's cells and picks an even subset of them. A second draws
the process jointly at those. Maps from a forest or a formula get the mean alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from cloudmap.grid import Grid, Window
from cloudmap.job.zones import Zones
from cloudmap.pipeline.cells import Cells
from cloudmap.pipeline.fitting import load_model
from cloudmap.pipeline.predict import Recipe
from cloudmap.pipeline.products import Output
from cloudmap.pipeline.statistics import quantile_name
from cloudmap.pipeline.tasks import Results
from cloudmap.samples.layout import depth_label
from cloudmap.sources.polygons import burn
from cloudmap.store.cube import Cube
from cloudmap.store.shelf import Stored
from cloudmap.store.tables import to_csv

VERSION = 2
SUBSET = 400
"""Cells of a zone at which the process is drawn."""
ZONES_A_TASK = 16


def _even(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """The same spread subset of (n, 2) cells however they are split: the lowest on an R₂ lattice."""
    rank = (cells[:, 0] * 0.7548776662466927 + cells[:, 1] * 0.5698402909980532) % 1
    return cells[np.argsort(rank)[:SUBSET]]


@dataclass(frozen=True, eq=False)
class _Totals:
    """For each shape in one tile: each map's count of values and their sum, and a subset of cells."""

    tile: Window
    shapes: tuple[bytes, ...]
    coverage: Cube
    maps: tuple[Cube, ...]
    version: int = VERSION

    def run(self) -> dict[str, NDArray]:
        mapped = self.coverage.read(self.tile, ["mapped"])[0] == 1
        inside = [self._cells(shapely.from_wkb(shape), mapped) for shape in self.shapes]
        places = [tuple((cells - self.tile[:2]).T) for cells in inside]
        counts, sums = np.zeros((2, len(places), len(self.maps)))
        for j, cube in enumerate(self.maps):
            mean = cube.read(self.tile, ["mean"])[0]
            for i, place in enumerate(places):
                values = mean[place]
                if np.isnan(total := values.sum(dtype=float)):  # a derived map may have gaps
                    values = values[~np.isnan(values)]
                    total = values.sum(dtype=float)
                counts[i, j], sums[i, j] = len(values), total
        subsets = [_even(cells) for cells in inside]
        return {
            "counts": counts.astype(int),
            "sums": sums,
            "subsets": np.vstack(subsets),
            "ends": np.cumsum([len(subset) for subset in subsets]),
        }

    def _cells(self, shape: shapely.Geometry, mapped: NDArray[np.bool_]) -> NDArray[np.int64]:
        window = _window(self.coverage.grid, shape).overlap(self.tile)
        if not window.size:
            return np.empty((0, 2), np.int64)
        held = burn([shape], [1], self.coverage.grid, window) == 1
        return np.argwhere(held & mapped[window.within(self.tile)]) + window[:2]


@dataclass(frozen=True, eq=False)
class _Spread:
    """The sd and quantiles of some zones' means. ``means`` is (zone, model)."""

    cells: Cells
    subsets: tuple[NDArray[np.int64], ...]
    means: NDArray[np.float64]
    models: tuple[Stored, ...]
    levels: tuple[float, ...]

    def run(self) -> dict[str, NDArray]:
        from cloudmap.models.process.area import area_mean

        X = self.cells.at(*np.vstack(self.subsets).T)
        tables = np.split(X, np.cumsum([len(subset) for subset in self.subsets])[:-1])
        spread = np.full((*self.means.shape, 1 + len(self.levels)), np.nan)
        for j, stored in enumerate(self.models):
            model = load_model(stored)
            if model.process is None:
                continue
            for i, table in enumerate(tables):
                found = area_mean(
                    model.process, table[:, list(model.columns)], float(self.means[i, j])
                )
                spread[i, j] = *found.sd(), *found.quantile(self.levels)[:, 0]
        return {"spread": spread}


def _window(grid: Grid, shape: shapely.Geometry) -> Window:
    if shape.is_empty:
        return Window(0, 0, 0, 0)
    left, bottom, right, top = shape.bounds
    rows, cols = (
        (grid.top - np.array([top, bottom])) // grid.dy,
        (np.array([left, right]) - grid.left) // grid.dx,
    )
    return Window.around(rows.astype(int), cols.astype(int))


def zone_table(
    zones: Zones,
    recipes: Sequence[Recipe],
    cubes: Mapping[Output, Cube],
    cells: Cells,
    results: Results,
) -> bytes:
    counts, sums, subsets = _add_up(zones, cells.coverage, tuple(cubes.values()), results)
    means = sums / np.where(counts, counts, np.nan)
    outputs = list(cubes)
    levels = outputs[0].statistics.levels
    plain = {outputs.index(own.outputs[0]): own.models[0] for own in recipes if not own.formula}
    # Neighbours share a task, so that it reads few tiles.
    order = sorted(subsets, key=lambda zone: (subsets[zone][0] // 256).tolist()) if plain else []
    groups = [order[start : start + ZONES_A_TASK] for start in range(0, len(order), ZONES_A_TASK)]
    tasks = [
        _Spread(
            cells,
            tuple(subsets[zone] for zone in group),
            means[group][:, list(plain)],
            tuple(plain.values()),
            levels,
        )
        for group in groups
    ]
    results.complete(tasks)
    spread = np.full((*means.shape, 1 + len(levels)), np.nan)
    for group, task in zip(groups, tasks, strict=True):
        spread[np.ix_(group, list(plain))] = results.address(task).get()["spread"]
    km2 = counts * (cells.coverage.grid.dx * cells.coverage.grid.dy / 1e6)
    rows = (
        (
            name,
            own.name,
            depth_label(own.depth),
            counts[i, j],
            km2[i, j],
            means[i, j],
            *spread[i, j],
        )
        for i, name in enumerate(zones.names)
        for j, own in enumerate(outputs)
    )
    header = ["zone", "property", "depth", "cells", "km2", "mean", "sd"]
    return to_csv([*header, *map(quantile_name, levels)], rows)


def _add_up(
    zones: Zones, coverage: Cube, maps: tuple[Cube, ...], results: Results
) -> tuple[NDArray, NDArray, dict[int, NDArray]]:
    """The (zone, map) counts of cells and sums, and the subset of each zone that has any cell."""
    tasks = list(_tile_tasks(zones, coverage, maps))
    results.complete(task for _, task in tasks)
    counts, sums = (np.zeros((len(zones.names), len(maps)), kind) for kind in (int, float))
    subsets: dict[int, NDArray] = defaultdict(lambda: np.empty((0, 2), np.int64))
    for touched, task in tasks:
        found = results.address(task).get()
        counts[touched] += found["counts"]
        sums[touched] += found["sums"]
        for zone, subset in zip(
            touched.tolist(), np.split(found["subsets"], found["ends"][:-1]), strict=True
        ):
            if len(subset):
                subsets[zone] = _even(np.vstack([subsets[zone], subset]))
    return counts, sums, dict(subsets)


def _tile_tasks(
    zones: Zones, coverage: Cube, maps: tuple[Cube, ...]
) -> Iterator[tuple[NDArray, _Totals]]:
    tree = shapely.STRtree(zones.shapes)
    for tile in coverage.tiling.tiles():
        bounds = coverage.grid.crop(tile.grow(2)).bounds
        if len(touched := np.sort(tree.query(shapely.box(*bounds)))):
            shapes = shapely.to_wkb(shapely.clip_by_rect(zones.shapes[touched], *bounds))
            yield touched, _Totals(tile, tuple(shapes), coverage, maps)
