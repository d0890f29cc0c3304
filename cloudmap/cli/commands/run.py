from typing import Annotated

import typer

import cloudmap
from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show
from cloudmap.cli.summaries import describe_run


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
        show(cloudmap.run(load(job, settings), until=until, export=export), as_json, describe_run)
