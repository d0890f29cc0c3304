"""Real servers and Dask processes on loopback, which end with the test."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.ports import free_port
from tests.requirements import unavailable

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
DASK = [sys.executable, "-m", "dask"]


def tool(kit, name):
    return shutil.which(name, path=ROOT / ".tools" / kit / "bin") or unavailable(
        f"{name} is absent: `make tools` fetches it where micromamba or conda is installed"
    )


def eventually(condition, seconds=120):
    """The first true value of a function, which may raise OSError until then."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise TimeoutError("the condition never held")


@contextlib.contextmanager
def running(command, log, env=None, gently=False, **options):
    """A process whose output goes to the file ``log``. ``env`` adds to this process's variables."""
    with open(log, "ab") as stream:
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | (env or {}),
            **{"stdout": stream, "stderr": stream, "cwd": Path(log).parent} | options,
        )
    try:
        yield process
    finally:
        if gently:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
        process.kill()
        process.wait()


def worker(address, log, env=None, dask=DASK):
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    return running([*dask, "worker", address, "--no-nanny", "--nthreads", 1, *loopback], log, env)


@contextlib.contextmanager
def scheduler(log, env=None, dask=DASK):
    """Yields the address and the process."""
    port = free_port()
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with running([*dask, "scheduler", "--port", port, *loopback], log, env) as process:
        eventually(lambda: "Scheduler at" in log.read_text())
        yield f"tcp://127.0.0.1:{port}", process
