"""Run a job: each stage does whatever its keys show is not yet done."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from cloudmap.cluster.progress import Progress
from cloudmap.covariates.retries import persist
from cloudmap.errors import InputError, LostResultError, suggest
from cloudmap.job.job import Job, JobOrPath
from cloudmap.pipeline.cells import Cells
from cloudmap.pipeline.clean import clean
from cloudmap.pipeline.clock import STAGES, Clock, Times
from cloudmap.pipeline.export import check_export, export_covariates
from cloudmap.pipeline.gate import pass_gate
from cloudmap.pipeline.maps import plan_maps
from cloudmap.pipeline.modelling import Models, fitted_models, reused_models
from cloudmap.pipeline.predict import predict
from cloudmap.pipeline.prepare import prepare
from cloudmap.pipeline.products import Output
from cloudmap.pipeline.publish import Edition, already_published, publish
from cloudmap.pipeline.tasks import Results
from cloudmap.pipeline.working import Work, wait_for_clean, working
from cloudmap.pipeline.zones import zone_table
from cloudmap.report import notebook, summaries
from cloudmap.store.cube import Cube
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
    stages: Times
    scores: list[dict[str, Any]] = field(default_factory=list)

    def __fspath__(self) -> str:
        if self.run is None:
            raise InputError("The run was stopped before publishing, so it has no folder.")
        return self.run

    def __repr__(self) -> str:
        return summaries.describe_run(self)

    def _repr_html_(self) -> str:
        return notebook.run_html(self)

    plot = notebook.plot
    plot_validation = notebook.plot_validation


def run(
    job: JobOrPath,
    client: distributed.Client | None = None,
    *,
    until: str = "publish",
    export: str | os.PathLike[str] | None = None,
    progress: bool | Progress = True,
) -> Run:
    """Run a job, or the job file at a path, and publish its maps.

    Args:
        client: a Dask client to work on, which stays open. Default: the job's [cluster].
        until: the last stage, of ingest, derive, sample, fit, predict and publish.
        export: a folder or s3:// prefix to which each covariate layer is written as a COG.
        progress: whether to show progress on standard error.
    """
    job = Job.of(job)
    _check_request(job, until, export)
    clock = Clock(until)
    with working(job, client, progress) as work:
        clock.planned()
        done = _repairing(work, clock, None if export is None else Folder.at(export))
    if done.run and job.publish.keep:
        clean(job)
    return done


def _check_request(job: Job, until: str, export: object) -> None:
    if until not in STAGES:
        raise InputError(f"{until!r} is not a stage. {suggest(until, STAGES)}")
    if export is not None and until == "ingest":
        raise InputError(
            "Covariates are exported after the derive stage. Run at least until derive."
        )
    if not (job.samples or job.model.stored) and until not in ("ingest", "derive"):
        raise InputError("The job has no [samples] to map. Add them, or stop with --until derive.")


def _repairing(work: Work, clock: Clock, exported: Folder | None) -> Run:
    for _ in range(MOST_REPAIRS):
        try:
            return persist(partial(_stages, work, clock, exported))
        except LostResultError as error:
            work.session.progress.note(f"{error.fault} Recomputing.")
            wait_for_clean(work.lease, work.session.progress)
    return _stages(work, clock, exported)


def _stages(work: Work, clock: Clock, exported: Folder | None) -> Run:
    plan, session = work.plan, work.session
    if exported:
        check_export(plan, exported)
    prepare(plan, session, clock)
    if exported:
        with clock.stage("export", session):
            export_covariates(plan, exported, session)
    models = None
    if clock.reaches("sample"):
        stored = plan.stored_run
        models = (
            reused_models(plan, stored, session, clock)
            if stored
            else fitted_models(plan, session, clock)
        )
    if models is None or not clock.reaches("predict"):
        return Run(None, False, clock.stages, models.scores if models else [])
    pass_gate(plan.job.publish, models.scores)
    with clock.stage("predict", session):
        cells = Cells(plan.stack, models.columns, models.coverage.cube)
        cubes = predict(models.recipes, cells, plan.workspace, session, session.slots)
        _note_gaps(models, cubes, session.progress)
        files = dict(models.files)
        if plan.zones:
            results = Results("predict", plan.workspace, session)
            files["zones.csv"] = zone_table(plan.zones, models.recipes, cubes, cells, results)
    if not clock.reaches("publish"):
        return Run(None, False, clock.stages, models.scores)
    with clock.stage("publish", session) as so_far:
        edition = Edition(plan, models, plan_maps(cubes, plan.job.maps.largest_cog), files)
        existing = already_published(edition)
        folder = existing or publish(edition, work, clock.started, so_far)
    return Run(folder.url, existing is not None, clock.stages, models.scores)


def _note_gaps(models: Models, cubes: dict[Output, Cube], progress: Progress) -> None:
    for output in (recipe.outputs[0] for recipe in models.recipes if recipe.formula):
        if empty := models.coverage.mapped_cells - int(cubes[output].valid_cells()[0]):
            progress.note(
                f"The expression of {output.stem} is undefined in {empty:,} cells, which are left empty."
            )
