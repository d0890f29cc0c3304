"""The fit stage: a model for each target, and the same fit again without each fold."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.models.learner import Learner
from cloudmap.models.training import Training
from cloudmap.pipeline.designs import HOLDOUT, Design
from cloudmap.pipeline.fitting import Delimit, Fit, StoredTable, Subtable, held_out
from cloudmap.pipeline.narrowing import Narrowed, narrow
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.products import Product, Target
from cloudmap.pipeline.sample import Sampled
from cloudmap.pipeline.tasks import Results
from cloudmap.store.shelf import Stored, absent, part
from cloudmap.validation.importance import Importance
from cloudmap.validation.metrics import HeldOut

LEAST_TRAINING = 4


@dataclass(frozen=True, eq=False)
class Fold:
    """The held-out predictions of one fold, for the rows of ``sites``.

    ``exact`` marks those that state no measurement error.
    """

    design: Design
    label: str
    sites: NDArray[np.intp]
    exact: NDArray[np.bool_]
    held: HeldOut
    baseline: HeldOut


@dataclass(frozen=True, eq=False)
class Fitted:
    """A target's stored model and area of applicability, and how it was validated.

    ``models`` holds the model without each (design, fold), where a formula needs it.
    """

    model: Stored
    applicability: Stored
    summary: dict[str, Any]
    importance: Importance
    folds: tuple[Fold, ...]
    models: dict[tuple[Design, str], Stored]


@dataclass(frozen=True, eq=False)
class _Fits:
    """The planned fits of one target, whose rows belong to ``sites``."""

    sites: NDArray[np.intp]
    exact: NDArray[np.bool_]
    final: Fit
    folds: dict[tuple[Design, str], Fit]


def fit(
    plan: Plan,
    sampled: Sampled,
    products: Sequence[Product],
    designs: dict[Target, list[Design]],
    results: Results,
) -> dict[Target, Fitted]:
    in_formulas = {target for product in products if product.formula for target in product.targets}
    tables = _store_tables(plan, sampled, list(designs), results)
    planned = {
        target: _plan_fits(
            target,
            tables[target],
            plan.job.model.learner(target.transform),
            own,
            _levels(plan),
            target in in_formulas,
        )
        for target, own in designs.items()
    }
    every = (task for own in planned.values() for task in (own.final, *own.folds.values()))
    narrowed = narrow(every, plan.job.model, results)
    results.complete(own.fit for own in narrowed.values())
    collected = {target: _collect(own, narrowed, results) for target, own in planned.items()}
    results.complete(delimit for _, delimit in collected.values())
    return {target: fitted for target, (fitted, _) in collected.items()}


def _levels(plan: Plan) -> tuple[float, ...]:
    return tuple(sorted({0.05, 0.5, 0.95, *plan.job.maps.quantiles}))


def training_table(plan: Plan, sampled: Sampled, target: Target) -> Training:
    kept = target.observations.kept()
    groups = np.unique(sampled.survey.sites.groups[kept["site"]], return_inverse=True)[1]
    error = kept["error"].copy() if kept["error"].any() else None
    return Training(
        sampled.X[kept["site"]],
        kept["value"].copy(),
        plan.stack.columns,
        groups,
        error,
        target.bounds,
    )


def _store_tables(
    plan: Plan, sampled: Sampled, targets: list[Target], results: Results
) -> dict[Target, StoredTable]:
    """Tables are keyed by their content, so an edit refits only the targets whose samples it changes."""

    def arrays(target: Target) -> dict[str, NDArray]:
        return StoredTable.arrays(training_table(plan, sampled, target))

    columns = plan.stack.columns
    stored = {target: results.address(arrays(target), columns) for target in targets}
    missing = absent(stored.values())
    for target, place in stored.items():
        if place in missing:
            place.put(arrays(target))
    return {target: StoredTable(place, columns) for target, place in stored.items()}


def _plan_fits(
    target: Target,
    table: StoredTable,
    learner: Learner,
    designs: list[Design],
    levels: tuple[float, ...],
    keep: bool,
) -> _Fits:
    sites = target.observations.kept()["site"]
    train = np.flatnonzero(designs[0].folds[sites] != "")
    tested = np.flatnonzero(designs[0].folds[sites] == "")
    final = Fit(
        Subtable.of(table, train),
        learner,
        tested,
        levels if len(tested) else (),
        keep=True,
        explain=False,
    )
    folds: dict[tuple[Design, str], Fit] = {}
    first = designs[0].folds[sites]
    for design in designs:
        own = design.folds[sites]
        for label in design.labels(sites):
            test = np.flatnonzero(own == label)
            rest = np.setdiff1d(train, test)
            if len(rest) < LEAST_TRAINING:
                raise InputError(
                    f"Fold {label} of the design {design.name!r} leaves {len(rest)} samples of "
                    f"{target.observations.label()} to learn from. Use more folds, or more even ones."
                )
            # A design that repeats the first one's folds, as kNNDM may, shares its fits.
            explain = np.array_equal(own, first)
            folds[design, label] = (
                final
                if design.name == HOLDOUT
                else Fit(Subtable.of(table, rest), learner, test, levels, keep, explain)
            )
    return _Fits(sites, target.observations.kept()["error"] == 0, final, folds)


def _collect(
    fits: _Fits, narrowed: dict[Fit, Narrowed], results: Results
) -> tuple[Fitted, Delimit]:
    first = next(iter(fits.folds))[0]
    folds, importances = [], []
    models = {fold: results.address(narrowed[task].fit) for fold, task in fits.folds.items()}
    stored = fits.final.training.table.stored.folder.overlapped(Stored.get, models.values())
    for ((design, label), task), found in zip(fits.folds.items(), stored, strict=True):
        folds.append(
            Fold(
                design,
                label,
                fits.sites[task.test],
                fits.exact[task.test],
                held_out(found),
                held_out(found, "baseline"),
            )
        )
        if design is first:
            importances.append(Importance.from_arrays(part(found, "importance")))
    importance = Importance.pool(importances)
    # kNNDM's folds resemble the map's own distances from the samples, so they set the threshold.
    spatial = next((d for d, _ in fits.folds if d.name == "knndm"), first)
    labels = np.unique(spatial.folds[fits.sites[fits.final.training.rows]], return_inverse=True)[1]
    final = narrowed[fits.final]
    delimit = Delimit(final.fit.training, labels, importance.by_column)
    model = results.address(final.fit)
    summary = json.loads(str(model.get()["summary"]))
    summary |= {"information_value": final.information} if final.information else {}
    return Fitted(
        model, results.address(delimit), summary, importance, tuple(folds), models
    ), delimit
