"""The stages ingest and derive."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

from cloudmap.cluster.session import Session
from cloudmap.pipeline.clock import Clock
from cloudmap.pipeline.plan import Plan


def prepare(plan: Plan, session: Session, clock: Clock) -> None:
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
        for future in wait(list(map(pool.submit, calls)), return_when=FIRST_EXCEPTION).done:
            future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
