"""Run a command, and measure its time and the memory of its processes."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

DATA = Path(os.environ.get("CLOUDMAP_TEST_DATA", Path(__file__).parents[2] / "shared"))


@dataclass(frozen=True)
class Measured:
    """Peak resident bytes of the command's own process, and of the largest that it started."""

    seconds: float
    own: int
    child: int
    output: str

    @property
    def stages(self) -> dict[str, dict[str, float]]:
        return json.loads(self.output)["stages"]

    @property
    def scores(self) -> list[dict]:
        return json.loads(self.output)["scores"]


def measure(*command: object, **environment: str) -> Measured:
    start, own, child = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as output:
        with psutil.Popen(
            list(map(str, command)), stdout=output, env=os.environ | environment
        ) as process:
            while True:
                with contextlib.suppress(psutil.Error):
                    own = max(own, process.memory_info().rss)
                    child = max(child, 0, *(p.memory_info().rss for p in process.children()))
                with contextlib.suppress(psutil.TimeoutExpired):
                    status = process.wait(0.1)
                    break
        if status:
            raise subprocess.CalledProcessError(status, str(command[0]))
        output.seek(0)
        return Measured(time.perf_counter() - start, own, child, output.read())


def run_job(
    job: Path, *options: str, environment: dict[str, str] | None = None, **settings: object
) -> Measured:
    """``cloudmap run``. In a setting's name, a double underscore stands for a dot."""
    pairs = [
        word
        for key, value in settings.items()
        for word in ("--set", f"{key.replace('__', '.')}={value}")
    ]
    return measure(
        sys.executable,
        "-m",
        "cloudmap",
        "run",
        job,
        "--json",
        *options,
        *pairs,
        **environment or {},
    )


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
