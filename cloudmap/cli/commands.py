"""The commands and their options."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import cloudmap
from cloudmap.cli.outcome import failures, show

if TYPE_CHECKING:
    from cloudmap.job.job import Job

app = typer.Typer(
    help="Maps of soil properties with honest uncertainty, from soil samples and raster covariates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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
    from cloudmap.job.load import parse_settings

    return cloudmap.Job.load(path, parse_settings(settings or []))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cloudmap {cloudmap.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="DIR")], as_json: AsJson = False) -> None:
    """Write a synthetic landscape, its samples and a job file to DIR, and map it."""
    with failures(as_json):
        from cloudmap.cli.summaries import describe_run
        from cloudmap.demo.files import write_demo

        show(cloudmap.run(write_demo(folder)), as_json, describe_run)


@app.command()
def check(job: JobFile, settings: Settings = None, as_json: AsJson = False) -> None:
    """Find the faults of a job without computing, and print its plan."""
    with failures(as_json):
        from cloudmap.cli.summaries import describe_check

        show(cloudmap.check(load(job, settings)), as_json, describe_check)


@app.command()
def run(
    job: JobFile,
    until: Annotated[
        str,
        typer.Option(metavar="STAGE", help="Stop after ingest, derive, sample, fit or predict."),
    ] = "publish",
    export: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also write each covariate layer as a COG.")
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run whatever is not yet done, and publish the maps."""
    with failures(as_json):
        from cloudmap.cli.summaries import describe_run

        show(cloudmap.run(load(job, settings), until=until, export=export), as_json, describe_run)


def main() -> None:
    app(prog_name="cloudmap")
