"""Check a job without computing, and project what it will need."""

from collections import Counter
from dataclasses import dataclass

from cloudmap.cluster.session import check_cluster
from cloudmap.covariates.covariate import Workspace
from cloudmap.job.job import Job, JobOrPath
from cloudmap.pipeline.costs import project_costs
from cloudmap.pipeline.designs import own_folds
from cloudmap.pipeline.output import check_output
from cloudmap.pipeline.plan import Plan, make_plan
from cloudmap.pipeline.products import Product
from cloudmap.pipeline.reuse import check_compatible
from cloudmap.pipeline.targets import plan_products
from cloudmap.projection import crs_label
from cloudmap.report import notebook, summaries
from cloudmap.samples.layout import depth_label
from cloudmap.samples.observations import Observations, Survey
from cloudmap.store.folder import Folder


@dataclass(frozen=True)
class GridSummary:
    crs: str
    resolution: float
    height: int
    width: int
    bounds: tuple[float, ...]
    tile: int
    tiles: int


@dataclass(frozen=True)
class SampleSummary:
    """``dropped`` counts by reason. Samples where a covariate has no value are found only by a run."""

    property: str
    depth: str
    kept: int
    dropped: dict[str, int]


@dataclass(frozen=True)
class Check:
    """The plan of a job. Memory and storage are in bytes, before compression; all three are rough."""

    output: str
    grid: GridSummary
    samples: list[SampleSummary]
    unused_rows: dict[str, int]
    covariates: dict[str, list[str]]
    maps: int
    workers: int
    memory_per_worker: int
    storage: int
    seconds: float

    def __repr__(self) -> str:
        return summaries.describe_check(self)

    def _repr_html_(self) -> str:
        return notebook.check_html(self)


def checked_plan(job: Job) -> Plan:
    """A job's plan, once nothing that shows without reading pixels stands in the way of a run."""
    return _checked(job)[0]


def _checked(job: Job) -> tuple[Plan, list[Product]]:
    check_output(Folder(job.output))
    plan = make_plan(job)
    if plan.stored_run:
        check_compatible(plan, plan.stored_run)
    if not (survey := plan.survey):
        return plan, []
    for target in survey.observations if job.validation.column else ():
        sites = target.kept()["site"]
        own_folds(job.validation, survey.sites, sites[~survey.sites.holdout[sites]])
    return plan, plan_products(job, survey)


def check(job: JobOrPath) -> Check:
    """Raise InputError for any fault that shows without reading pixels, or else return the plan."""
    job = Job.of(job)
    check_cluster(job.cluster, Folder(job.output))
    plan, products = _checked(job)
    survey, costs = plan.survey, project_costs(plan, products)
    return Check(
        output=job.output,
        grid=_grid_summary(plan.workspace),
        samples=[_summary(target) for target in survey.observations] if survey else [],
        unused_rows=_unused(survey) if survey else {},
        covariates={
            name: [layer.name for layer in own.layers]
            for name, own in zip(job.covariates, plan.stack.covariates, strict=True)
        },
        maps=costs.maps,
        workers=job.cluster.size,
        memory_per_worker=costs.memory,
        storage=costs.storage,
        seconds=costs.seconds,
    )


def _grid_summary(workspace: Workspace) -> GridSummary:
    grid, tiling = workspace.grid, workspace.tiling
    crs, tiles = crs_label(grid.crs), sum(1 for _ in tiling.tiles())
    return GridSummary(crs, grid.dx, grid.height, grid.width, grid.bounds, tiling.size, tiles)


def _summary(target: Observations) -> SampleSummary:
    faults = Counter(filter(None, target.records["fault"]))
    depth = depth_label(target.depth)
    return SampleSummary(target.property, depth, len(target.kept()), dict(faults.most_common()))


def _unused(survey: Survey) -> dict[str, int]:
    return dict(
        Counter(f"{e.property}: {e.reason}" if e.property else e.reason for e in survey.unused)
    )
