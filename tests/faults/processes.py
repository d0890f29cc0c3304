"""A scheduler, workers and a client, each in a process of its own that a trial may kill."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading

import distributed

import cloudmap
from cloudmap.cluster.progress import Progress
from cloudmap.errors import CloudmapError
from tests.ports import free_port

# Forking from a process that has done the imports makes a start cost milliseconds.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["cloudmap.pipeline.run", "cloudmap.covariates.terrain.covariate", "s3fs", "zarr", __name__]
)
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def start(target, *arguments, environment=None):
    process = CONTEXT.Process(
        target=_main, args=(dict(os.environ) | (environment or {}), target, arguments)
    )
    process.start()
    return process


def _main(environment, target, arguments):
    import threadpoolctl

    os.environ.update(environment)
    threadpoolctl.threadpool_limits(1)
    logging.disable(logging.CRITICAL)
    target(*arguments)


def _serve(kind, *arguments, **options):
    async def serve():
        async with kind(*arguments, **options, **LOOPBACK) as server:
            await server.finished()

    asyncio.run(serve())


def scheduler(port):
    _serve(distributed.Scheduler, port=port, dashboard=False)


def worker(address):
    _serve(distributed.Worker, address, nthreads=1, memory_limit=0)


class Cluster:
    """Two workers. ``mend`` replaces whatever has died, as Kubernetes would."""

    def __init__(self, environment=None):
        self.environment, self.scheduler, self.workers = environment, None, []

    def __enter__(self):
        self.mend()
        return self

    def __exit__(self, *_):
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.join()

    def mend(self):
        if self.scheduler is None or not self.scheduler.is_alive():
            if self.scheduler:
                self.__exit__()
            port = free_port()
            self.address, self.scheduler = f"tcp://127.0.0.1:{port}", start(scheduler, port)
        self.workers = [process for process in self.workers if process.is_alive()]
        while len(self.workers) < 2:
            self.workers.append(start(worker, self.address, environment=self.environment))


class Saboteur(Progress):
    """Some seconds after a stage has finished a share of its known tasks, it kills a process.

    A ``victim`` of 0 is the client itself, and None is nobody. ``struck`` is set just before.
    """

    def __init__(self, stage, share, delay, victim, struck):
        super().__init__()
        self.stage, self.share, self.victim, self.struck = stage, share, victim, struck
        self.timer = threading.Timer(delay, self.strike)

    def _changed(self, label, count):
        if label != self.stage:
            self.wait()
        elif count.done >= int(self.share * count.known) and not self.timer.ident:
            self.timer.start()

    def __exit__(self, *_):
        self.wait()

    def wait(self):
        """However fast the machine, a run does not get past the stage before the blow."""
        if self.timer.ident:
            self.timer.join()

    def strike(self):
        self.struck.set()
        if self.victim is not None:
            os.kill(self.victim or os.getpid(), signal.SIGKILL)


def client(path, settings, *sabotage):
    """Exits with 0 when it has published, 3 on a clear error, and 1 on any other."""
    try:
        cloudmap.run(
            cloudmap.Job.load(path, settings), progress=Saboteur(*sabotage) if sabotage else False
        )
    except CloudmapError:
        os._exit(3)
    os._exit(0)
