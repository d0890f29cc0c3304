"""The next sites for a published map: those that most reduce its processes' variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.engine import Engine
from cloudmap.covariates.stack import coded
from cloudmap.errors import InputError, suggest
from cloudmap.grid import Window
from cloudmap.pipeline.coverage import cover
from cloudmap.pipeline.design.request import Chosen, DesignRequest
from cloudmap.pipeline.fitting import load_model
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.reuse import stored_recipes
from cloudmap.pipeline.tasks import Results
from cloudmap.soil.sampling.variance import Uncertainty, next_sites
from cloudmap.store.cube import Cube
from cloudmap.store.shelf import Stored, absent

CANDIDATES = 3000
COVARIANCE_BYTES = 600 << 20
"""Of all models together. Many models get fewer candidates."""
MOST_MODELS = 60


@dataclass(frozen=True)
class _Candidates:
    """A tile's mapped cells on a lattice, with every layer's values there."""

    covariates: tuple[Covariate, ...]
    mapped: Cube
    tile: Window
    step: int

    def run(self) -> dict[str, NDArray]:
        rows, cols = np.nonzero(self.mapped.read(self.tile, ["mapped"])[0] == 1)
        rows, cols = rows + self.tile.row, cols + self.tile.col
        on_lattice = (rows % self.step == self.step // 2) & (cols % self.step == self.step // 2)
        rows, cols = rows[on_lattice], cols[on_lattice]
        values = [
            coded(own.layers, own.at(rows, cols)) if len(rows) else np.empty((len(own.layers), 0))
            for own in self.covariates
        ]
        grid = self.mapped.grid
        return {"table": np.vstack([rows, cols, *values, grid.x(cols), grid.y(rows)]).T}


@dataclass(frozen=True)
class _Choose:
    models: tuple[Stored, ...]
    candidates: Stored
    sites: int

    def run(self) -> dict[str, NDArray]:
        X, fields = self.candidates.get()["X"], []
        for model in map(load_model, self.models):
            if model.process is None:
                raise InputError(
                    "The run's models are forests, which have no covariance. Run the job with "
                    'model.kind = "gp".'
                )
            fields.append(Uncertainty.of(model.process, X[:, list(model.columns)]))
        return dict(zip(("chosen", "left"), next_sites(fields, self.sites), strict=True))


def reducing_variance(
    plan: Plan, request: DesignRequest, engine: Engine, results: Results
) -> Chosen:
    """``plan`` is that of the job with its run as ``model.stored``."""
    models, columns = _models(plan, request.properties)
    most = min(CANDIDATES, math.isqrt(COVARIANCE_BYTES // (8 * len(models))))
    table = _lattice(plan, most, engine, results)
    if request.sites > len(table):
        raise InputError(
            f"The map has {len(table):,} candidate cells, too few for {request.sites} sites. Ask for fewer."
        )
    present = ["", "", *(column.name for column in plan.stack.columns)]
    X = table[:, [present.index(name) for name in columns]]
    if absent([candidates := results.address(X)]):
        candidates.put({"X": X})
    results.complete([task := _Choose(models, candidates, request.sites)])
    found = results.address(task).get()
    rows, cols = table[found["chosen"], :2].T.astype(np.int64)
    return Chosen(rows, cols, {"variance_left": found["left"].round(6).tolist()})


def _models(plan: Plan, wanted: Sequence[str]) -> tuple[tuple[Stored, ...], tuple[str, ...]]:
    """The models behind the wanted maps, or behind all, and the names of the columns they index."""
    assert plan.stored_run
    recipes, _, columns = stored_recipes(plan, plan.stored_run)
    behind = [
        (output.name, model) for own in recipes for output in own.outputs for model in own.models
    ]
    for name in set(wanted) - (mapped := dict(behind)).keys():
        raise InputError(f"The run has no map of {name!r}. {suggest(name, mapped)}")
    models = tuple(dict.fromkeys(model for name, model in behind if not wanted or name in wanted))
    if len(models) > MOST_MODELS:
        raise InputError(
            f"The maps rest on {len(models)} models, and a design weighs {MOST_MODELS}. Choose "
            "some with --property."
        )
    return models, columns


def _lattice(plan: Plan, most: int, engine: Engine, results: Results) -> NDArray:
    """Up to ``most`` mapped cells in row order, each as its row, its column and the job's columns."""
    coverage = cover(plan, engine)
    step = math.ceil(math.sqrt(coverage.mapped_cells / most))
    while True:
        tasks = [
            _Candidates(plan.stack.covariates, coverage.cube, tile, step)
            for tile in plan.workspace.tiling.tiles()
        ]
        results.complete(tasks)
        table = np.vstack([results.address(task).get()["table"] for task in tasks])
        if (
            step == 1 or len(table) >= most // 5
        ):  # a narrow area can slip between the lattice's lines
            break
        step //= 2
    table = table[np.lexsort((table[:, 1], table[:, 0]))]
    return table[np.linspace(0, len(table) - 1, min(most, len(table))).round().astype(int)]
