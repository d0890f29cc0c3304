"""Check a job without computing, and project what it will need."""

import os
from collections import Counter
from dataclasses import dataclass

from cloudmap.cluster.session import check_cluster
from cloudmap.covariates.terrain.settings import BYTES_PER_WHOLE_CELL, WHOLE
from cloudmap.job.job import Job
from cloudmap.job.terrain import TerrainSection
from cloudmap.pipeline.cells import INPUT_BYTES
from cloudmap.pipeline.designs import own_folds
from cloudmap.pipeline.inputs import find_all
from cloudmap.pipeline.output import check_output
from cloudmap.pipeline.plan import Plan, make_plan
from cloudmap.pipeline.predict import OUTPUT_BYTES
from cloudmap.pipeline.products import Product, plan_products
from cloudmap.pipeline.reuse import check_compatible
from cloudmap.projection import crs_label
from cloudmap.report import notebook, summaries
from cloudmap.samples.observations import Observations, Survey
from cloudmap.series.harmonics import Harmonics
from cloudmap.sources import gdal
from cloudmap.store.folder import Folder

# Rough costs on one core, fitted to the runs in docs/performance.md.
WORKER_BYTES = 300 << 20
START_SECONDS = 5.0
LAYER_SECONDS = 3e-8
"""To make, store or publish one cell of one layer."""
FIT_SECONDS = 8e-5
"""Times the number of samples to the power 1.3."""
CELL_SECONDS, FLOPS = 2e-6, 1e11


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
    check_output(Folder(job.output))
    plan = make_plan(job)
    if plan.stored_run:
        check_compatible(plan, plan.stored_run)
    if plan.survey:
        plan_products(job, plan.survey)
    if plan.survey and job.validation.column:
        for target in plan.survey.observations:
            sites = target.kept()["site"]
            own_folds(job.validation, plan.survey.sites, sites[~plan.survey.sites.holdout[sites]])
    return plan


def check(job: Job | str | os.PathLike[str]) -> Check:
    """Raise InputError for any fault that shows without reading pixels, or else return the plan."""
    job = job if isinstance(job, Job) else Job.load(job)
    check_cluster(job.cluster, Folder(job.output))
    plan = checked_plan(job)
    grid, tiling, survey = plan.workspace.grid, plan.workspace.tiling, plan.survey
    products = plan_products(job, survey) if survey else []
    tiles = [tile.size for tile in tiling.tiles()]
    maps = sum(len(output.statistics.names) for product in products for output in product.outputs)
    stored = sum(
        len(cube.names) * sum(t.size for t in cube.tiling.tiles())
        for own in plan.stack.covariates
        for cube in own.cubes
    )
    # Each map is in the cache, the Zarr, and a COG with overviews.
    written = stored + (3 + 1 / 3) * maps * sum(tiles)
    work = written * LAYER_SECONDS + _model_seconds(plan, products, sum(tiles))
    return Check(
        output=job.output,
        grid=GridSummary(
            crs_label(grid.crs),
            grid.dx,
            grid.height,
            grid.width,
            grid.bounds,
            tiling.size,
            len(tiles),
        ),
        samples=[_summary(target) for target in survey.observations] if survey else [],
        unused_rows=_unused(survey) if survey else {},
        covariates={
            name: [layer.name for layer in own.layers]
            for name, own in zip(job.covariates, plan.stack.covariates, strict=True)
        },
        maps=maps,
        workers=job.cluster.size,
        memory_per_worker=_memory(plan, max(tiles), maps),
        storage=round(4 * written),
        seconds=START_SECONDS + work / job.cluster.size,
    )


def _summary(target: Observations) -> SampleSummary:
    faults = Counter(filter(None, target.records["fault"]))
    depth = target.depth.label if target.depth else ""
    return SampleSummary(target.property, depth, len(target.kept()), dict(faults.most_common()))


def _unused(survey: Survey) -> dict[str, int]:
    return dict(
        Counter(f"{e.property}: {e.reason}" if e.property else e.reason for e in survey.unused)
    )


def _bases(plan: Plan, samples: int) -> tuple[int, int]:
    """The sizes of a process's bases for the mean and for the variance."""
    # Imported here, since they load numba, which a run's client need not.
    from cloudmap.models.process.conditioning import EXACT_MEAN, VARIANCE_BASIS
    from cloudmap.models.process.many import MEAN_BASIS

    if size := plan.job.model.inducing:
        return min(samples, size), min(samples, size)
    return samples if samples <= EXACT_MEAN else MEAN_BASIS, min(samples, VARIANCE_BASIS)


def _model_seconds(plan: Plan, products: list[Product], cells: int) -> float:
    validation, columns = plan.job.validation, len(plan.stack.columns)
    fits = 1 + validation.folds * validation.repeats * len(validation.chosen)
    seconds = 0.0
    for target in {target for product in products for target in product.targets}:
        n = len(target.observations.kept())
        mean, variance = _bases(plan, n)
        seconds += fits * FIT_SECONDS * n**1.3
        seconds += cells * (CELL_SECONDS + (variance**2 + mean * (2 * columns + 200)) / FLOPS)
    return seconds


def _memory(plan: Plan, cells: int, maps: int) -> int:
    predicting = min(4 * cells * len(plan.stack.layers), INPUT_BYTES) + min(
        4 * cells * maps, OUTPUT_BYTES
    )
    n = max((len(own.kept()) for own in plan.survey.observations), default=0) if plan.survey else 0
    fitting = 8 * (2 * n * _bases(plan, n)[0] + 6 * n * len(plan.stack.columns))
    deriving = cells * max([120, *(own.bytes_per_cell for own in find_all(Harmonics, plan.stack))])
    for section, own in zip(plan.job.covariates.values(), plan.stack.covariates, strict=True):
        if isinstance(section, TerrainSection) and set(WHOLE) & set(section.attributes):
            deriving = max(deriving, BYTES_PER_WHOLE_CELL * own.cubes[0].grid.window.size)
    return WORKER_BYTES + gdal.CACHE_BYTES + max(predicting, fitting, deriving)
