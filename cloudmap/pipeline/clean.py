"""Remove old runs and the cached results that nothing uses. Only cloudmap's own files are touched."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cloudmap.errors import InputError
from cloudmap.job.job import Job, JobOrPath
from cloudmap.pipeline.output import check_output
from cloudmap.pipeline.runs import RECORD, REPORT
from cloudmap.store import catalog
from cloudmap.store.folder import Folder
from cloudmap.store.leases import Lease, attempts

KEEP = 3
RUN_ID = re.compile(r"\d{8}T\d{6}-[0-9a-f]{8}")
_LAST_FILES = (catalog.ITEM, RECORD, REPORT)
_RESULT = re.compile(r"([0-9a-f]{24})(\.npz)?|\.[0-9a-f]{32}\.draft")


@dataclass(frozen=True)
class Cleaning:
    """``postponed`` says that a live run kept the cache and unfinished runs from being cleaned."""

    kept: list[str]
    removed_runs: list[str]
    removed_results: int
    postponed: bool
    dry_run: bool


def finished_runs(output: Folder) -> tuple[list[str], list[str]]:
    """The ids of the finished runs and of the others, oldest first.

    A run may have lost files since it was published. It counts as finished if any of its last
    files remains, unless the catalog, which never goes back, shows that it was not published.
    """
    runs = sorted(filter(RUN_ID.fullmatch, (output / "runs").names()))
    latest = catalog.latest_run(output) or "~"

    def ended(run: str) -> bool:
        folder = output / "runs" / run
        return _is_whole(folder) or (run <= latest and any(map(folder.exists, _LAST_FILES)))

    finished = list(filter(ended, runs))
    return finished, [run for run in runs if run not in finished]


def _is_whole(run: Folder) -> bool:
    return {RECORD, REPORT} <= run.names()


def clean(job: JobOrPath, keep: int | None = None, dry_run: bool = False) -> Cleaning:
    """Keep the newest runs, by default ``publish.keep`` or else three, and the cache that they use.

    The catalog's run, the run of the job's stored model, and what the last attempt needs to resume
    are always kept. It is safe beside a live run.
    """
    job = Job.of(job)
    keep = (job.publish.keep or KEEP) if keep is None else keep
    if keep < 1:
        raise InputError(f"Cannot keep {keep} runs. Keep at least 1: the latest is never removed.")
    output = Folder(job.output)
    check_output(output)
    if not output.names():
        return Cleaning([], [], 0, False, dry_run)
    with Lease(output, "clean") as lease:
        busy = any(other.kind != "clean" for other in lease.others())
        finished, unfinished = finished_runs(output)
        # One that lacks a file may have died as it was published, so it takes no whole run's place.
        whole = [run for run in finished if _is_whole(output / "runs" / run)]
        pinned = {catalog.latest_run(output), *finished[-keep:], *whole[-keep:]}
        pinned.update(RUN_ID.findall(_model_path(job)))
        kept = [run for run in finished if run in pinned]
        # Beside a live run, a folder newer than the catalog's may be just about to enter it.
        newest = (catalog.latest_run(output) or "") if busy else "~"
        old = [run for run in finished if run not in pinned and run < newest]
        old += [] if busy else [run for run in unfinished if run not in pinned]
        unused = [] if busy else list(_unused(output, kept))
        for folder, name in [] if dry_run else [*((output / "runs", run) for run in old), *unused]:
            lease.confirm()
            _remove(folder, name)
    return Cleaning([run for run in finished if run not in old], old, len(unused), busy, dry_run)


def _model_path(job: Job) -> str:
    return Folder.at(job.model.stored).url if job.model.stored else ""


def _unused(output: Folder, kept: list[str]) -> Iterator[tuple[Folder, str]]:
    folders = filter(lambda run: run.exists(RECORD), (output / "runs" / run for run in kept))
    used = {name for run in folders for name in run.read_json(RECORD)["cache"]}
    used |= {name for attempt in attempts(output) for name in attempt.cache}
    for stage in sorted((output / "cache").names()):
        for name in sorted((output / "cache" / stage).names()):
            if (match := _RESULT.fullmatch(name)) and f"{stage}/{match[1]}" not in used:
                yield output / "cache" / stage, name


def _remove(folder: Folder, name: str) -> None:
    """What marks a thing as finished goes first, so that an interrupted removal leaves no false claim."""
    if "." not in name:
        for marker in (*_LAST_FILES, "done"):
            (folder / name).remove_all(marker)
    folder.remove_all(name)
