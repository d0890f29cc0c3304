"""Predict another area or year with the models that an earlier run stored."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import PureWindowsPath
from typing import Any

from cloudmap.errors import InputError, suggest
from cloudmap.pipeline.models import read_recipe
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.predict import Recipe
from cloudmap.pipeline.runs import MODELS, RECORD, read_part
from cloudmap.projection import crs_label, parse_crs
from cloudmap.sources.classes import Legend, Reclassification
from cloudmap.store.folder import Folder
from cloudmap.store.keys import fingerprint
from cloudmap.store.shelf import Stored, absent


def check_compatible(plan: Plan, run: Folder) -> Mapping[str, Any]:
    """The index of a run's models, once each of its layers is known to mean the same in this job."""
    index, grid = read_part(run, MODELS), plan.workspace.grid
    for name in _files(index):
        # A path in place of a name would also be written to, when the new run copies the model.
        if PureWindowsPath(name).name != name or not run.exists(f"models/{name}"):
            raise InputError(
                f"The run {run.url} is not whole (models/ has no {name}). Copy all of its folder."
            )
    same_cells = all(
        abs(a / b - 1) < 1e-6 for a, b in zip((grid.dx, grid.dy), index["resolution"], strict=True)
    )
    if not same_cells or not parse_crs(grid.crs).equals(
        parse_crs(index["crs"]), ignore_axis_order=True
    ):
        raise InputError(
            f"model.stored was fitted on cells of {index['resolution'][0]:g} m in {crs_label(index['crs'])}, "
            "and its coordinates and scales mean nothing on others. Give [grid] that crs and resolution."
        )
    present = {layer.name: layer for layer in plan.stack.layers}
    keys = {own.layers[0].covariate: own.key for own in plan.stack.covariates}
    for layer in index["layers"]:
        name, source = layer["name"], layer["covariate"]
        if name not in present:
            raise InputError(
                f"model.stored needs the layer {name!r}. Define covariates.{source} as in the job that "
                f"fitted it, with as many octaves. {suggest(name, present)}"
            )
        if present[name].categorical and _same_classes(plan, run, source):
            layer = layer | {"legend": present[name].legend}
        if fingerprint(asdict(present[name])) != fingerprint(layer):
            raise InputError(
                f"The layer {name!r} differs in kind, unit, scale or legend from the one that model.stored "
                f"was fitted on. Define covariates.{source} as in that job."
            )
        if layer["attribute"].startswith("pc") and keys[source] != index["covariates"][source]:
            raise InputError(
                f"model.stored uses the principal component {name!r}, which holds only for the area and "
                f"dates that it came from. Fit it again with covariates.{source}.components = 0."
            )
    return index


def _same_classes(plan: Plan, run: Folder, covariate: str) -> bool:
    """Whether both jobs regroup a covariate into the same named classes, with the same codes.

    Then the stored labels, which may be those of the source's codes, have nothing to add.
    """

    def classes(job: Mapping[str, Any]) -> Legend:
        groups = job["covariates"].get(covariate, {}).get("reclassify")
        return Reclassification.of(groups).legend if groups else ()

    fitted = classes(read_part(run, RECORD)["job"])
    return bool(fitted) and fitted == classes(plan.job.resolved())


def _files(index: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(name for own in index["maps"] for name in own["models"]))


def stored_recipes(
    plan: Plan, run: Folder
) -> tuple[list[Recipe], dict[Stored, str], tuple[str, ...]]:
    """The recipes, the stem of each model's file, and the names of the columns that they index.

    The models are copied to this job's cache, where its workers can reach them.
    """
    index, places = check_compatible(plan, run), {}
    for name in _files(index):
        content = run.read(f"models/{name}")
        places[name] = place = plan.workspace.stored("fit", content)
        if absent([place]):
            place.folder.write(place.name, content)
    recipes = [read_recipe(own, places) for own in index["maps"]]
    stems = {place: name.removesuffix(".npz") for name, place in places.items()}
    return recipes, stems, tuple(column["name"] for column in index["columns"])
