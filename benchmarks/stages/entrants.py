"""Time one stage by cloudmap or by a peer."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import distributed
import fsspec

import cloudmap
from benchmarks.clock import QUICK
from benchmarks.measure import measure, run_job
from benchmarks.stages.cases import Step
from benchmarks.terrain import FAMILIES
from cloudmap.pipeline.clock import STAGES

ASIDE = 5.0
"""A peer that is stopped is taken to have spent this long on loading and preparing."""


@dataclass(frozen=True)
class Timing:
    """Seconds with everything loaded, and as a fresh command; the peak bytes of all its processes.

    One that was ``stopped`` would have taken longer.
    """

    warm: float
    fresh: float
    memory: int
    stopped: bool = False


def ours(job: Path, step: Step, output: str, client: distributed.Client) -> Timing:
    """Earlier stages are in the cache. A quick one runs three times from Python, as a peer does."""

    def ready(name: str) -> cloudmap.Job:
        own = cloudmap.Job.load(job, {"output": f"{output}/{name}"})
        if step.stages[0] in STAGES[1:]:
            cloudmap.run(
                own, client, until=STAGES[STAGES.index(step.stages[0]) - 1], progress=False
            )
        return own

    def warm(name: str) -> float:
        done = cloudmap.run(ready(name), client, until=step.stages[-1], progress=False)
        return sum(done.stages[stage]["seconds"] for stage in step.stages)

    seconds = warm("python")
    command = run_job(job, "--until", step.stages[-1], output=ready("command").output)
    if seconds > command.seconds:  # It was compiling.
        seconds = warm("compiled")
    if seconds < QUICK:
        seconds = min(seconds, warm("second"), warm("third"))
    return Timing(seconds, command.seconds, command.together)


def peer(entrant: str, source: str, output: str, limit: float) -> Timing:
    """``entrant`` is "saga FAMILY", "R STAGE" or a function under benchmarks/peers."""
    program, _, task = entrant.partition(" ")
    if not task:
        return _timed([sys.executable, "-m", "benchmarks.peers", entrant, source, output], limit)
    # These work on local files, which are fetched and stored within their time.
    with tempfile.TemporaryDirectory() as scratch:
        remote, made = "://" in source, Path(scratch, "made")
        made.mkdir()
        inputs = str(Path(scratch, "inputs")) if remote else source
        copying = _copy(source, inputs) if remote and task != "fit" else 0.0
        if remote and task == "fit":
            _copy(f"{source}/table.csv", f"{inputs}/table.csv")
        if program == "R":
            found = _timed(
                ["Rscript", Path(__file__).parents[1] / "peers/stages.R", task, inputs, made], limit
            )
        else:
            found = _saga(task, inputs, made)
        copying += _copy(str(made), output) if remote and any(made.iterdir()) else 0.0
    return Timing(found.warm + copying, found.fresh + copying, found.memory, found.stopped)


def _timed(command: list, limit: float) -> Timing:
    try:
        run = measure(*command, limit=limit)
    except subprocess.TimeoutExpired as late:
        return Timing(limit - ASIDE, limit - ASIDE, late.output, True)
    times = json.loads(run.output)
    return Timing(times["warm"], run.seconds - times["aside"], run.together)


def _saga(family: str, inputs: str, made: Path) -> Timing:
    tools = (own.replace("dem.tif", f"{inputs}/dem.tif").split() for own in FAMILIES[family].saga)
    runs = [measure("saga_cmd", *tool, folder=made) for tool in tools]
    seconds = sum(run.seconds for run in runs)
    return Timing(seconds, seconds, max(run.together for run in runs))


def _copy(source: str, target: str) -> float:
    start, s3 = time.perf_counter(), fsspec.filesystem("s3")
    (s3.get if "://" in source else s3.put)(source, target, recursive=True)
    return time.perf_counter() - start
