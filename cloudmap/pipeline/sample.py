"""The sample stage: each covariate's values in the cells that hold the sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.engine import Engine, Light
from cloudmap.covariates.stack import at_cells
from cloudmap.errors import InputError
from cloudmap.pipeline.coverage import Coverage, cover, name_of
from cloudmap.pipeline.plan import OUTSIDE_AREA, Plan
from cloudmap.pipeline.survey import require_enough
from cloudmap.samples.observations import Survey
from cloudmap.store.overlap import WIDE
from cloudmap.store.shelf import Stored, absent

MOST_CLASSES = 1000
"""Of one covariate, among the samples."""


@dataclass(frozen=True)
class Sampled:
    """``X`` is (site, column) for every site of ``survey``, which has lost those that lack a value."""

    survey: Survey
    X: NDArray[np.float64]
    coverage: Coverage
    lost_sites: dict[str, int]


def sample(plan: Plan, engine: Engine) -> Sampled:
    assert plan.survey
    coverage, sites, covariates = cover(plan, engine), plan.survey.sites, plan.stack.covariates
    used = np.unique(np.concatenate([target.kept()["site"] for target in plan.survey.observations]))
    area = () if plan.area.is_whole_grid else (plan.area,)
    values = _at_sites(plan, (*covariates, *area), sites.xy[used], engine)
    outside = np.isnan(values.pop()[0]) if area else np.zeros(len(used), bool)
    lacking = {
        name_of(own): np.isnan(found).any(axis=0) & ~outside
        for own, found in zip(covariates, values, strict=True)
    }
    reasons = np.full(len(sites.ids), "", dtype=object)
    for i in np.flatnonzero(np.any(list(lacking.values()), axis=0)):
        reasons[used[i]] = "no value of covariate " + ", ".join(
            name for name, own in lacking.items() if own[i]
        )
    reasons[used[outside]] = OUTSIDE_AREA
    survey = plan.survey.without(reasons)
    require_enough(survey)
    X = np.full((len(sites.ids), len(plan.stack.columns)), np.nan)
    X[used] = np.vstack([*values, sites.xy[used].T]).T
    _limit_classes(plan, X[used])
    return Sampled(survey, X, coverage, {name: int(own.sum()) for name, own in lacking.items()})


def _at_sites(
    plan: Plan, covariates: Sequence[Covariate], xy: NDArray, engine: Engine
) -> list[NDArray]:
    """Each covariate as (layer, site), stored under its own key and that of the cells."""
    workspace = plan.workspace
    rows, cols = workspace.grid.cells(*xy.T)
    stored = [workspace.stored("sample", own, rows, cols) for own in covariates]
    missing = absent(stored)
    todo = {place: own for place, own in zip(stored, covariates, strict=True) if place in missing}
    groups = workspace.tiling.group(rows, cols) if todo else []
    pick = Light(partial(at_cells, tuple(todo.values())))
    by_tile = engine.map("sample", pick, [(rows[g], cols[g]) for g in groups])
    order = np.argsort(np.concatenate(groups or [rows]))
    made = {
        place: np.hstack([found[i] for found in by_tile])[:, order] for i, place in enumerate(todo)
    }

    def values(place: Stored) -> NDArray:
        if place not in made:
            return place.get()["values"]
        place.put({"values": made[place]})
        return made[place]

    return list(workspace.cache.overlapped(values, stored, WIDE))


def _limit_classes(plan: Plan, X: NDArray) -> None:
    for layer, values in zip(plan.stack.layers, X.T, strict=False):
        if layer.categorical and (count := len(np.unique(values))) > MOST_CLASSES:
            raise InputError(
                f"covariates.{layer.covariate} has {count:,} classes at the samples, and the limit is "
                f'{MOST_CLASSES:,}. Merge classes with reclassify, or use kind = "numeric".'
            )
