"""A cluster on this machine: a scheduler in this process, and one single-threaded worker a core."""

import contextlib
import logging
from collections.abc import Callable, Iterator

import dask
import distributed

from cloudmap.cluster import launcher
from cloudmap.cluster.lifetime import Lifetime
from cloudmap.job.cluster import ClusterSection


def connect(settings: ClusterSection, lifetime: Lifetime) -> distributed.Client:
    stack = contextlib.ExitStack()
    return lifetime.hold(
        lambda: stack.enter_context(local_client(settings.size, lifetime.fail)),
        lambda _: stack.close(),
    )


@contextlib.contextmanager
def local_client(
    workers: int, failed: Callable[[str], None] | None = None
) -> Iterator[distributed.Client]:
    """``failed`` hears why workers are no longer restarted. By default the client then closes."""
    with dask.config.set(launcher.UNWATCHED):
        scheduler = distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            protocol="tcp",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    with (
        scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
        launcher.take() as own,
    ):
        own.launch(scheduler.scheduler_address, workers, failed or (lambda _: client.close()))
        yield client
