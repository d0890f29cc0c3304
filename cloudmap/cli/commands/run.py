from typing import Annotated, Literal

import typer

import cloudmap
from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show
from cloudmap.cluster import launcher
from cloudmap.report.summaries import describe_run


def run(
    job: JobFile,
    until: Annotated[
        str,
        typer.Option(metavar="STAGE", help="Stop after ingest, derive, sample, fit or predict."),
    ] = "publish",
    export: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also write each covariate layer as a COG.")
    ] = None,
    log_format: Annotated[
        Literal["text", "json"], typer.Option(help="Of standard error.")
    ] = "text",
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run whatever is not yet done, and publish the maps."""
    from cloudmap.cli import logs

    structured = log_format == "json"
    with failures(as_json, logs.log_error) if structured else failures(as_json), launcher.ahead():
        progress = logs.json_logs() if structured else True
        show(
            cloudmap.run(load(job, settings), until=until, export=export, progress=progress),
            as_json,
            describe_run,
        )
