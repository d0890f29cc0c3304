"""A run's models/ folder: arrays for each target, and JSON that says how they make each map."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from cloudmap.covariates.engine import Engine
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.predict import Recipe
from cloudmap.pipeline.products import Formula, Output, Whole
from cloudmap.pipeline.runs import MODELS, read_part
from cloudmap.pipeline.statistics import Statistics
from cloudmap.samples.layout import Depth
from cloudmap.soil.expression import Expression
from cloudmap.store.folder import Folder
from cloudmap.store.shelf import Stored, nest, part


def write_models(
    folder: Folder,
    plan: Plan,
    names: Mapping[Stored, str],
    recipes: Sequence[Recipe],
    engine: Engine,
) -> None:
    """``names`` has the file's stem for each stored model."""
    areas = {
        model: area for own in recipes for model, area in zip(own.models, own.areas, strict=True)
    }
    engine.map(
        "publish",
        partial(_copy, folder / "models"),
        [(f"{names[m]}.npz", m, area) for m, area in areas.items()],
    )
    grid = plan.workspace.grid
    index = {
        "crs": grid.crs,
        "resolution": [grid.dx, grid.dy],
        "variogram_range": plan.variogram_range,
        "bounded_margin": True,
        "columns": [asdict(column) for column in plan.stack.columns],
        "layers": [asdict(layer) for layer in plan.stack.layers],
        "covariates": {own.layers[0].covariate: own.key for own in plan.stack.covariates},
        "maps": [_describe(recipe, names) for recipe in recipes],
    }
    if plan.stored_run:  # the models still index the columns that they were fitted on
        index = read_part(plan.stored_run, MODELS)
    folder.write_json(MODELS, index)


def _copy(folder: Folder, task: tuple[str, Stored, Stored]) -> None:
    name, model, area = task
    folder.write_arrays(
        name,
        nest(model=part(model.get(), "model"), applicability=part(area.get(), "applicability")),
    )


def _describe(recipe: Recipe, names: Mapping[Stored, str]) -> dict[str, Any]:
    described = {
        "models": [f"{names[model]}.npz" for model in recipe.models],
        "outputs": [asdict(output) for output in recipe.outputs],
    }
    if recipe.formula is None or recipe.correlation is None:
        return described
    formula = {
        "wholes": [asdict(whole) for whole in recipe.formula.wholes],
        "expression": recipe.formula.expression and recipe.formula.expression.text,
        "floors": recipe.formula.floors,
        "bounds": [bound if math.isfinite(bound) else None for bound in recipe.formula.bounds],
    }
    return described | {"formula": formula, "correlation": recipe.correlation.tolist()}


def read_recipe(described: Mapping[str, Any], stored: Mapping[str, Stored]) -> Recipe:
    """A recipe from its entry in the index. ``stored`` has the place of each file's arrays."""
    models = tuple(stored[name] for name in described["models"])
    outputs = tuple(map(_output, described["outputs"]))
    if not (own := described.get("formula")):
        return Recipe(models, models, outputs)
    low, high = own["bounds"]
    formula = Formula(
        tuple(Whole(tuple(whole["names"]), whole["total"]) for whole in own["wholes"]),
        own["expression"] and Expression(own["expression"]),
        (-math.inf if low is None else low, math.inf if high is None else high),
        own["floors"],
    )
    return Recipe(models, models, outputs, formula, np.array(described["correlation"]))


def _output(own: Mapping[str, Any]) -> Output:
    asked = own["statistics"]
    statistics = Statistics(tuple(asked["levels"]), tuple(asked["thresholds"]), asked["latent"])
    return Output(own["name"], own["depth"] and Depth(*own["depth"]), own["unit"], statistics)
