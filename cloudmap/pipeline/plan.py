"""The plan of a job: its grid, samples and covariates, from tables and headers alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from cloudmap.covariates.area import Area
from cloudmap.covariates.covariate import Covariate, Workspace
from cloudmap.covariates.stack import Stack
from cloudmap.errors import InputError
from cloudmap.job.job import Job, JobOrPath
from cloudmap.job.source import Planning
from cloudmap.job.zones import Zones
from cloudmap.pipeline.inputs import find_all
from cloudmap.pipeline.runs import MODELS, find_run, read_part
from cloudmap.pipeline.survey import job_survey, require_enough
from cloudmap.samples.observations import Survey
from cloudmap.sources import files
from cloudmap.sources.asset import File
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder
from cloudmap.store.overlap import LANES, overlapped

if TYPE_CHECKING:
    import xarray

OUTSIDE_AREA = "outside the mapped area"
VARIOGRAM_SITES = 3000


@dataclass(frozen=True)
class Plan:
    """``survey`` is None for a job that has only covariates, or that uses the models of ``stored_run``.

    ``variogram_range`` is None unless a covariate asked for it.
    """

    job: Job
    workspace: Workspace
    area: Area
    stack: Stack
    survey: Survey | None
    zones: Zones | None
    stored_run: Folder | None
    variogram_range: float | None
    files: tuple[File, ...]

    @property
    def output(self) -> Folder:
        return Folder(self.job.output)

    @property
    def area_cube(self) -> Cube | None:
        """Marks the mapped area, unless that is the whole grid."""
        return None if self.area.is_whole_grid else self.area.cube


def make_plan(job: Job) -> Plan:
    """Raises InputError for every fault that can be found without reading pixels."""
    if not job.covariates:
        raise InputError(
            "The job has no covariates. Add a [covariates.<name>] table with a source."
        )
    stored = find_run(job.model.stored) if job.model.stored else None
    samples = None if stored else job.samples
    named = [
        job.grid.like,
        job.grid.area,
        job.zones.source if job.zones else None,
        *(m.source for m in job.grid.mask if not m.is_raster),
    ]
    read = [
        files.find(href)
        for href in [*([samples.path, samples.sites] if samples else []), *named]
        if href
    ]
    workspace, area = job.grid.plan(Folder(job.output) / "cache")
    zones = job.zones.read(workspace.grid) if job.zones else None
    survey = _survey(job, workspace, area) if samples else None
    index = read_part(stored, MODELS) if stored else None
    reach = cache(lambda: index["variogram_range"] if index else _variogram_range(survey))
    bounded = index is None or index.get("bounded_margin", False)
    planning = Planning(workspace, reach, None if area.is_whole_grid else area, bounded)
    planned = tuple(overlapped(partial(_covariate, job, planning), job.covariates, 2 * LANES))
    every_file = tuple(dict.fromkeys([*read, *find_all(File, (area, planned))]))
    asked = reach() if reach.cache_info().currsize else None
    return Plan(job, workspace, area, Stack(planned), survey, zones, stored, asked, every_file)


def covariates(job: JobOrPath) -> xarray.Dataset:
    """The job's covariates, as the model sees them: lazy, chunked by tile, NaN outside the area.

    Layers are named ``<covariate>[_<attribute>][_<scale>]``. Computing one first fills the job's
    cache for its covariate, on whichever Dask scheduler is current.
    """
    from cloudmap.covariates.lazy import lazy_layers

    plan = make_plan(Job.of(job))
    if plan.area.is_whole_grid:
        return lazy_layers(plan.stack.covariates, plan.workspace.tiling)
    layers = lazy_layers(plan.stack.covariates, plan.workspace.tiling, after=plan.area)
    inside = lazy_layers([plan.area], plan.workspace.tiling)["area"].variable == 1
    return layers.copy(
        data={name: own.variable.where(inside).data for name, own in layers.data_vars.items()}
    )


def _survey(job: Job, workspace: Workspace, area: Area) -> Survey:
    grid = workspace.grid
    survey = job_survey(job, grid)
    rows, cols = grid.cells(*survey.sites.xy.T)
    inside = area.outline.holds(grid.x(cols), grid.y(rows))
    survey = survey.without(np.where(inside, "", OUTSIDE_AREA).astype(object))
    require_enough(survey)
    return survey


def _covariate(job: Job, planning: Planning, name: str) -> Covariate:
    try:
        return job.covariates[name].plan(name, planning)
    except InputError as error:
        raise InputError(f"covariates.{name}: {error}") from None


def _variogram_range(survey: Survey | None) -> float | None:
    """The longest of any property and depth, as in Rentschler et al. (2022)."""
    if survey is None:
        return None
    from cloudmap.scales.variogram import practical_range

    ranges = []
    for target in survey.observations:
        kept = target.kept()
        kept = kept[~survey.sites.holdout[kept["site"]]]
        kept = kept[np.random.default_rng(0).permutation(len(kept))[:VARIOGRAM_SITES]]
        ranges.append(practical_range(survey.sites.xy[kept["site"]], kept["value"]))
    return max(ranges)
