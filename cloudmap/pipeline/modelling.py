"""The stages sample and fit, or a stored model in their place: all that comes before prediction."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from cloudmap.cluster.progress import Progress
from cloudmap.cluster.session import Session
from cloudmap.pipeline.clock import Clock
from cloudmap.pipeline.coverage import Coverage, cover, spread_points
from cloudmap.pipeline.designs import deal
from cloudmap.pipeline.evidence import METRICS, coverage_facts, evidence
from cloudmap.pipeline.fit import Fitted, fit
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.predict import Recipe
from cloudmap.pipeline.products import Product, Target
from cloudmap.pipeline.reuse import stored_recipes
from cloudmap.pipeline.runs import read_part
from cloudmap.pipeline.sample import sample
from cloudmap.pipeline.targets import plan_products
from cloudmap.pipeline.tasks import Results
from cloudmap.pipeline.validate import correlation, validate
from cloudmap.store.folder import Folder
from cloudmap.store.shelf import Stored


@dataclass(frozen=True)
class Models:
    """``columns`` names what the models' column numbers mean, and ``files`` holds their evidence."""

    recipes: Sequence[Recipe]
    stems: Mapping[Stored, str]
    columns: tuple[str, ...]
    coverage: Coverage
    files: Mapping[str, bytes]

    @property
    def scores(self) -> list[dict[str, Any]]:
        return json.loads(self.files[METRICS])["scores"]


def fitted_models(plan: Plan, session: Session, clock: Clock) -> Models | None:
    """None if the run stops before the fit."""
    with clock.stage("sample", session):
        sampled = sample(plan, session)
        _note_losses(sampled.coverage, sampled.lost_sites, session.progress)
        products = plan_products(plan.job, sampled.survey)
        map_points = partial(spread_points, sampled.coverage, session)
        designs = deal(plan.job.validation, sampled.survey.sites, products, map_points)
    if not clock.reaches("fit"):
        return None
    with clock.stage("fit", session):
        results = Results("fit", plan.workspace, session)
        fitted = fit(plan, sampled, products, designs, results)
        files = evidence(plan, sampled, fitted, validate(products, fitted, sampled, results))
    stems = {own.model: target.stem for target, own in fitted.items()}
    columns = tuple(column.name for column in plan.stack.columns)
    return Models(
        [_recipe(product, fitted) for product in products], stems, columns, sampled.coverage, files
    )


def reused_models(plan: Plan, run: Folder, session: Session, clock: Clock) -> Models:
    """The scores are those of the run that fitted the models: nothing here tests them anew."""
    with clock.stage("sample", session):
        recipes, stems, columns = stored_recipes(plan, run)
        coverage = cover(plan, session)
        _note_losses(coverage, {}, session.progress)
    metrics = read_part(run, METRICS) | {"coverage": coverage_facts(coverage, {})}
    return Models(
        recipes, stems, columns, coverage, {METRICS: json.dumps(metrics, indent=1).encode()}
    )


def _note_losses(coverage: Coverage, lost_sites: Mapping[str, int], progress: Progress) -> None:
    for name, cells in coverage.lost_cells.items():
        if cells:
            sites = lost_sites.get(name, 0)
            progress.note(
                f"Covariate {name} has no value in {cells:,} cells ({cells / coverage.area_cells:.1%} of the "
                f"area), which are not mapped, and at {sites:,} site{'s' * (sites != 1)}.",
                covariate=name,
                cells=cells,
                sites=sites,
            )


def _recipe(product: Product, fitted: Mapping[Target, Fitted]) -> Recipe:
    own = [fitted[target] for target in product.targets]
    models, areas = tuple(each.model for each in own), tuple(each.applicability for each in own)
    return Recipe(
        models,
        areas,
        product.outputs,
        product.formula,
        correlation(own) if product.formula else None,
    )
