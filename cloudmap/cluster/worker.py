"""The process of a local worker: ``python -m cloudmap.cluster.worker SCHEDULER``."""

import asyncio
import gc
import logging
import os
import sys
import threading

import distributed


def _end_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


async def _serve(scheduler: str) -> None:
    # Tasks keep their results in the store, so Dask has nothing to spill and no reason to pause.
    async with distributed.Worker(
        scheduler, nthreads=1, memory_limit=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()


if __name__ == "__main__":
    gc.set_threshold(100_000)  # the first tasks import much, and leave no garbage
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # A task's failure is the client's to report, once.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    asyncio.run(_serve(sys.argv[1]))
