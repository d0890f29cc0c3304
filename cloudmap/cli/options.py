"""The arguments that commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from cloudmap.job.job import Job

JobFile = Annotated[str, typer.Argument(metavar="JOB", help="The job file, in TOML.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Replace a value of the job, as in grid.tile=256. Repeatable.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def load(path: str, settings: list[str] | None) -> Job:
    from cloudmap.job.job import Job
    from cloudmap.job.load import parse_settings

    return Job.load(path, parse_settings(settings or []))
