"""What any computation on a job's output needs: a plan, a lease, and a cluster that can read the inputs."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cloudmap.cluster import launcher
from cloudmap.cluster.progress import Bars, Progress
from cloudmap.cluster.session import Session
from cloudmap.job.job import Job
from cloudmap.pipeline.check import checked_plan
from cloudmap.pipeline.inputs import upload_local
from cloudmap.pipeline.plan import Plan
from cloudmap.store.leases import Lease

if TYPE_CHECKING:
    import distributed


@dataclass(frozen=True)
class Work:
    plan: Plan
    session: Session
    lease: Lease


@contextlib.contextmanager
def working(
    job: Job, client: distributed.Client | None, progress: Progress | bool, kind: str = "run"
) -> Iterator[Work]:
    """Every fault of the input that planning can find is raised before anything is written."""
    if job.cluster.kind != "local":
        launcher.dismiss()
    plan = checked_plan(job)
    output = plan.output
    shown = progress if isinstance(progress, Progress) else Bars() if progress else Progress()

    def report() -> dict[str, object]:
        return {"tasks": shown.counts(), "cache": sorted(plan.workspace.addressed.copy())}

    # The cluster closes first, so that no task outlives the lease.
    with (
        shown,
        Lease(output, kind, report) as lease,
        Session(job.cluster, output, shown, client) as session,
    ):
        wait_for_clean(lease, shown)
        if not output.is_local and not session.shares_files:
            area, stack = upload_local((plan.area, plan.stack), plan.workspace, shown.note)
            plan = replace(plan, area=area, stack=stack)
        yield Work(plan, session, lease)


def wait_for_clean(lease: Lease, progress: Progress) -> None:
    waited = False
    while any(other.kind == "clean" for other in lease.others()):
        if not waited:
            progress.note("Waiting for a clean-up of the output to end.")
        waited = True
        time.sleep(0.5)
