"""Run a job's scale analysis, and write its tables and its page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cloudmap.covariates.terrain.extent import cell_size
from cloudmap.errors import InputError, suggest
from cloudmap.job.job import Job, JobOrPath
from cloudmap.pipeline.clock import Clock, Times
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.prepare import prepare
from cloudmap.pipeline.sample import sample
from cloudmap.pipeline.scales import tables
from cloudmap.pipeline.scales.gallery import gallery
from cloudmap.pipeline.scales.sequences import find_scales
from cloudmap.pipeline.tasks import Results
from cloudmap.pipeline.working import working
from cloudmap.report.scales.page import scales_page
from cloudmap.scales.levels import Levels
from cloudmap.store.tables import to_csv

if TYPE_CHECKING:
    import distributed

MODELS, PAGE = "scales.csv", "scales.html"


@dataclass(frozen=True)
class ScaleAnalysis:
    """Where the results are. ``ranges`` has the rows of ranges.csv, one for each property and depth."""

    folder: str
    csv: str
    html: str
    ranges: list[tables.Row]
    stages: Times


def scales(
    job: JobOrPath,
    client: distributed.Client | None = None,
    *,
    progress: bool = True,
) -> ScaleAnalysis:
    """Find which terrain scales explain each property at each depth, and write OUTPUT/scales/.

    Args:
        client: a Dask client to work on, which stays open. Default: the job's [cluster].
        progress: whether to show progress on standard error.
    """
    job = Job.of(job)
    _check_job(job)
    clock = Clock("fit")
    with working(job, client, progress, "scales") as work:
        plan, session = work.plan, work.session
        _check_levels(plan)
        prepare(plan, session, clock)
        with clock.stage("sample", session):
            sampled = sample(plan, session)
        with clock.stage("scales", session):
            results = Results("scales", plan.workspace, session)
            findings, pictures = find_scales(plan, sampled, results), gallery(plan, results)
        cell, folder = cell_size(plan.workspace.grid), plan.output / "scales"
        ranges = [tables.range_row(own, cell) for own in findings]
        rows = {
            MODELS: [
                row for own in findings for row in tables.model_rows(own, cell, job.scales.span)
            ],
            "ranges.csv": ranges,
            "variograms.csv": [row for own in findings for row in tables.bin_rows(own)],
            "variogram_models.csv": [
                row for own in findings for row in tables.variogram_model_rows(own)
            ],
        }
        files = {
            name: to_csv(list(own[0]) if own else [], [list(row.values()) for row in own])
            for name, own in rows.items()
        }
        folder.write_many(
            files | {PAGE: scales_page(findings, pictures, cell, job.scales).encode()}
        )
    return ScaleAnalysis(folder.url, folder.path(MODELS), folder.path(PAGE), ranges, clock.stages)


def _check_job(job: Job) -> None:
    if not job.samples or job.model.stored:
        raise InputError(
            "The scale analysis needs [samples], and no model.stored. Change the job so."
        )
    for name in job.scales.properties:
        if name not in job.properties:
            raise InputError(
                f"scales.properties: {name!r} is not a property. {suggest(name, job.properties)}"
            )


def _check_levels(plan: Plan) -> None:
    if not len(Levels.of(plan.stack.columns).octaves):
        raise InputError(
            "No covariate has more than one scale, so there are none to compare. "
            'Give the job a covariate with kind = "terrain" and octaves = 1 or more.'
        )
