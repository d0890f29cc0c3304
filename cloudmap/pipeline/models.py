"""A run's models/ folder: arrays for each target, and JSON that says how they make each map."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial

from cloudmap.covariates.engine import Engine
from cloudmap.covariates.stack import Stack
from cloudmap.pipeline.fit import Fitted
from cloudmap.pipeline.predict import Recipe
from cloudmap.pipeline.products import Target
from cloudmap.store.folder import Folder
from cloudmap.store.shelf import Stored, nest, part

INDEX = "models.json"


def write_models(
    folder: Folder,
    stack: Stack,
    fitted: Mapping[Target, Fitted],
    recipes: Sequence[Recipe],
    engine: Engine,
) -> None:
    names = {own.model: f"{target.stem}.npz" for target, own in fitted.items()}
    engine.map(
        "publish",
        partial(_copy, folder),
        [(f"{t.stem}.npz", own.model, own.applicability) for t, own in fitted.items()],
    )
    index = {
        "columns": [asdict(column) for column in stack.columns],
        "maps": [
            {
                "models": [names[model] for model in recipe.models],
                "outputs": [asdict(output) for output in recipe.outputs],
                "formula": recipe.formula and recipe.formula.to_json(),
                "correlation": None if recipe.correlation is None else recipe.correlation.tolist(),
            }
            for recipe in recipes
        ],
    }
    folder.write(INDEX, json.dumps(index, indent=1).encode())


def _copy(folder: Folder, task: tuple[str, Stored, Stored]) -> None:
    name, model, area = task
    folder.write_arrays(name, nest(model=part(model.get(), "model"), applicability=area.get()))
