"""Run a command, and measure its time and the memory of its processes."""

import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil

DATA = Path(os.environ.get("CLOUDMAP_TEST_DATA", Path(__file__).parents[2] / "shared"))


@dataclass(frozen=True)
class Measured:
    """Peak resident bytes of the command's own process, of the largest that it started, and of all."""

    seconds: float
    own: int
    child: int
    together: int
    output: str

    @property
    def stages(self) -> dict[str, dict[str, float]]:
        return json.loads(self.output)["stages"]

    @property
    def scores(self) -> list[dict]:
        return json.loads(self.output)["scores"]


def measure(
    *command: object, limit: float = math.inf, folder: Path | None = None, **environment: str
) -> Measured:
    """At the limit in seconds, raises TimeoutExpired, with the memory so far as its ``output``."""
    start, peaks = time.perf_counter(), (0, 0, 0)
    words = list(map(str, command))
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(words, stdout=output, cwd=folder, env=os.environ | environment) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        ended = pool.submit(lambda: (process.wait(), time.perf_counter() - start))
        while not wait([ended], 0.1).done:
            with contextlib.suppress(psutil.Error):
                family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                own, *others = (member.memory_info().rss for member in family)
                peaks = tuple(map(max, peaks, (own, max(others, default=0), own + sum(others))))
                if time.perf_counter() - start > limit:
                    for member in family:
                        member.kill()
                    raise subprocess.TimeoutExpired(words, limit, peaks[2])
        status, seconds = ended.result()
        if status:
            raise subprocess.CalledProcessError(status, words[0])
        output.seek(0)
        return Measured(seconds, *peaks, output.read())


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


def print_row(row: list) -> None:
    print("| " + " | ".join(map(str, row)) + " |", flush=True)


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print_row(row)
    print()
