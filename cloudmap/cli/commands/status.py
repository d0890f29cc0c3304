from __future__ import annotations

from typing import TYPE_CHECKING

import cloudmap
from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show

if TYPE_CHECKING:
    from cloudmap.pipeline.status import Status


def status(job: JobFile, settings: Settings = None, as_json: AsJson = False) -> None:
    """Show the latest run and the progress of any live one."""
    with failures(as_json):
        show(cloudmap.status(load(job, settings)), as_json, _describe)


def _describe(found: Status) -> str:
    lines = [
        f"Latest run: {found.run} ({len(found.runs)} kept)"
        if found.run
        else f"No finished run in {found.output}."
    ]
    for attempt in found.attempts:
        lines.append(
            f"{attempt.kind} {attempt.id}: {attempt.state}"
            + (f": {attempt.error}" if attempt.error else "")
        )
        lines += [
            f"  {stage:<8} {done:,} of {known:,} tasks"
            for stage, (done, known) in attempt.tasks.items()
        ]
    return "\n".join(lines)
