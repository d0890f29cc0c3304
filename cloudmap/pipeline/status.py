"""The state of a job's output, read from the store alone."""

from dataclasses import dataclass

from cloudmap.job.job import Job, JobOrPath
from cloudmap.pipeline.clean import finished_runs
from cloudmap.pipeline.output import check_output
from cloudmap.store import catalog
from cloudmap.store.folder import Folder
from cloudmap.store.leases import Attempt, attempts


@dataclass(frozen=True)
class Activity:
    """A live or last attempt. ``tasks`` has [done, known] for each stage that it has reached.

    ``state`` is running, finished, failed, stopped, or lost for one that vanished without a word.
    """

    id: str
    kind: str
    state: str
    tasks: dict[str, list[int]]
    error: str


@dataclass(frozen=True)
class Status:
    """``run`` is the folder of the latest finished run, or None."""

    output: str
    run: str | None
    runs: list[str]
    attempts: list[Activity]


def status(job: JobOrPath) -> Status:
    """Opens no input and starts no cluster."""
    job = Job.of(job)
    output = Folder(job.output)
    check_output(output, writing=False)
    latest = catalog.latest_run(output)
    folder = latest and (output / "runs" / latest).url
    return Status(
        output.url, folder, finished_runs(output)[0], list(map(_activity, attempts(output)))
    )


def _activity(attempt: Attempt) -> Activity:
    state = "lost" if attempt.state == "running" and not attempt.live else attempt.state
    return Activity(attempt.id, attempt.kind, state, attempt.tasks, attempt.error)
