"""Run a job: each stage does whatever its keys show is not yet done."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from cloudmap.cluster.progress import Bars, Progress
from cloudmap.cluster.session import Session
from cloudmap.errors import InputError, LostResultError, suggest
from cloudmap.job.job import Job
from cloudmap.pipeline.clock import STAGES, Clock
from cloudmap.pipeline.coverage import spread_points
from cloudmap.pipeline.designs import deal
from cloudmap.pipeline.evidence import evidence
from cloudmap.pipeline.export import export_covariates
from cloudmap.pipeline.fit import Fitted, fit
from cloudmap.pipeline.output import check_output
from cloudmap.pipeline.plan import Plan, make_plan
from cloudmap.pipeline.predict import Recipe, predict
from cloudmap.pipeline.products import Product, Target, plan_products
from cloudmap.pipeline.publish import Edition, already_published, publish
from cloudmap.pipeline.sample import Sampled, sample
from cloudmap.pipeline.tasks import Results
from cloudmap.pipeline.validate import correlation, validate
from cloudmap.store.folder import Folder

if TYPE_CHECKING:
    import distributed

MOST_REPAIRS = 20
"""How often one run starts over because a cached result has gone."""


@dataclass(frozen=True)
class Run:
    """What a run did. It can stand wherever a path to the run's folder can.

    Attributes:
        run: the published run's folder, or None if the run was stopped before publishing.
        reused: whether that run already existed, because nothing had changed.
        stages: the seconds and the number of tasks that each stage took.
        scores: the pooled validation scores, as in metrics.json.
    """

    run: str | None
    reused: bool
    stages: dict[str, dict[str, float]]
    scores: list[dict[str, Any]] = field(default_factory=list)

    def __fspath__(self) -> str:
        if self.run is None:
            raise InputError("The run was stopped before publishing, so it has no folder.")
        return self.run


def run(
    job: Job | str | os.PathLike[str],
    client: distributed.Client | None = None,
    *,
    until: str = "publish",
    export: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Run:
    """Run a job, or the job file at a path, and publish its maps.

    Args:
        client: a Dask client to work on, which stays open. Default: the job's [cluster].
        until: the last stage, of ingest, derive, sample, fit, predict and publish.
        export: a folder or s3:// prefix to which each covariate layer is written as a COG.
        progress: whether to show progress on standard error.
    """
    job = job if isinstance(job, Job) else Job.load(job)
    _check_request(job, until, export)
    clock = Clock(until)
    exported = None if export is None else Folder.at(export)
    with (
        Bars() if progress else Progress() as shown,
        Session(job.cluster, Folder(job.output), shown, client) as session,
    ):
        with clock.stage("plan", session):
            check_output(Folder(job.output))
            plan = make_plan(job)
        for _ in range(MOST_REPAIRS):
            try:
                return _stages(plan, session, clock, exported)
            except LostResultError as error:
                shown.note(str(error).replace("Run again to recompute it.", "Recomputing it."))
        return _stages(plan, session, clock, exported)


def _check_request(job: Job, until: str, export: object) -> None:
    if until not in STAGES:
        raise InputError(f"{until!r} is not a stage. {suggest(until, STAGES)}")
    if export is not None and until == "ingest":
        raise InputError(
            "Covariates are exported after the derive stage. Run at least until derive."
        )
    if not job.samples and until not in ("ingest", "derive"):
        raise InputError("The job has no [samples] to map. Add them, or stop with --until derive.")
    if not job.covariates:
        raise InputError(
            "The job has no covariates. Add a [covariates.<name>] table with a source."
        )


def _stages(plan: Plan, session: Session, clock: Clock, exported: Folder | None) -> Run:
    prepare(plan, session, clock)
    if exported:
        with clock.stage("export", session):
            export_covariates(plan, exported, session)
    if not clock.reaches("sample"):
        return Run(None, False, clock.stages)
    with clock.stage("sample", session):
        sampled = sample(plan, session)
        _note_losses(sampled, session.progress)
        products = plan_products(plan.job, sampled.survey)
        designs = deal(
            plan.job.validation,
            sampled.survey.sites,
            products,
            partial(spread_points, sampled.coverage, session),
        )
    if not clock.reaches("fit"):
        return Run(None, False, clock.stages)
    with clock.stage("fit", session):
        results = Results("fit", plan.workspace, session)
        fitted = fit(plan, sampled, products, designs, results)
        files = evidence(
            sampled, plan.stack.columns, fitted, validate(products, fitted, sampled, results)
        )
        scores = json.loads(files["metrics.json"])["scores"]
    if not clock.reaches("predict"):
        return Run(None, False, clock.stages, scores)
    with clock.stage("predict", session):
        recipes = [_recipe(product, fitted) for product in products]
        cubes = predict(
            recipes, plan.stack, sampled.coverage.cube, plan.workspace, session, session.slots
        )
    if not clock.reaches("publish"):
        return Run(None, False, clock.stages, scores)
    with clock.stage("publish", session) as so_far:
        edition = Edition(plan, clock.started, fitted, recipes, cubes, files)
        existing = already_published(edition)
        folder = existing or publish(edition, session, so_far)
    return Run(folder.url, existing is not None, clock.stages, scores)


def prepare(plan: Plan, session: Session, clock: Clock) -> None:
    """The stages ingest and derive."""
    covariates = [*plan.stack.covariates, *([] if plan.area.is_whole_grid else [plan.area])]
    with clock.stage("ingest", session):
        _side_by_side([partial(own.ingest, session) for own in covariates])
    if clock.reaches("derive"):
        with clock.stage("derive", session):
            _side_by_side([partial(own.derive, session) for own in covariates])


def _side_by_side(calls: Sequence[Callable[[], None]]) -> None:
    """Each call only plans tasks and waits, so threads let the covariates share the workers."""
    pool = ThreadPoolExecutor(16)
    try:
        for future in wait(map(pool.submit, calls), return_when=FIRST_EXCEPTION).done:
            future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _note_losses(sampled: Sampled, progress: Progress) -> None:
    coverage = sampled.coverage
    for name, cells in coverage.lost_cells.items():
        if cells:
            progress.note(
                f"Covariate {name} has no value in {cells:,} cells ({cells / coverage.area_cells:.1%} of the "
                f"area), which are not mapped, and at {sampled.lost_sites[name]:,} sites."
            )


def _recipe(product: Product, fitted: dict[Target, Fitted]) -> Recipe:
    own = [fitted[target] for target in product.targets]
    models, areas = tuple(each.model for each in own), tuple(each.applicability for each in own)
    return Recipe(
        models,
        areas,
        product.outputs,
        product.formula,
        correlation(own) if product.formula else None,
    )
