"""Choose sampling sites for a job, and write them as a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cloudmap.job.job import Job, JobOrPath
from cloudmap.pipeline.clock import Clock
from cloudmap.pipeline.design.request import DesignRequest
from cloudmap.pipeline.design.stratified import strata_job, stratified
from cloudmap.pipeline.prepare import prepare
from cloudmap.pipeline.tasks import Results
from cloudmap.pipeline.working import working
from cloudmap.projection import reproject
from cloudmap.store.tables import to_csv

if TYPE_CHECKING:
    import distributed


@dataclass(frozen=True)
class SamplingDesign:
    """``sites`` has the rows of the file ``csv``. ``strata`` is empty unless the design has them."""

    csv: str
    sites: list[dict[str, Any]]
    strata: list[dict[str, Any]]


def design(
    job: JobOrPath,
    sites: int,
    client: distributed.Client | None = None,
    *,
    progress: bool = True,
    **options: Any,
) -> SamplingDesign:
    """Choose so many sites, each at a cell's centre, and write OUTPUT/design/<method>.csv.

    The options are the fields of ``DesignRequest``: method, by, least, radius, seed and properties.
    """
    request = DesignRequest(sites, **options)
    job = Job.of(job)
    if request.method == "stratified":
        job = strata_job(job, request)
    elif not job.model.stored:
        job = job.model_copy(update={"model": job.model.model_copy(update={"stored": job.output})})
    with working(job, client, progress, "design") as work:
        plan, results = work.plan, Results("design", work.plan.workspace, work.session)
        prepare(plan, work.session, Clock("derive"))
        if request.method == "stratified":
            chosen = stratified(plan, request, results)
        else:
            from cloudmap.pipeline.design.variance import reducing_variance  # loads numba

            chosen = reducing_variance(plan, request, work.session, results)
        grid = plan.workspace.grid
        x, y = grid.x(chosen.cols), grid.y(chosen.rows)
        lon, lat = (own.round(7).tolist() for own in reproject(x, y, grid.crs, "EPSG:4326"))
        columns = {
            "site": range(1, sites + 1),
            "x": x.tolist(),
            "y": y.tolist(),
            "lon": lon,
            "lat": lat,
            **chosen.columns,
        }
        rows = list(zip(*columns.values(), strict=True))
        folder, name = plan.output / "design", f"{request.method}.csv"
        folder.write(name, to_csv(list(columns), rows))
        if chosen.strata:
            folder.write(
                "strata.csv",
                to_csv(list(chosen.strata[0]), [list(own.values()) for own in chosen.strata]),
            )
    return SamplingDesign(
        folder.path(name), [dict(zip(columns, row, strict=True)) for row in rows], chosen.strata
    )
