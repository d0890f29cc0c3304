from pathlib import Path
from typing import Annotated

import typer

import cloudmap
from cloudmap.cli.options import AsJson
from cloudmap.cli.outcome import failures, show
from cloudmap.cluster import launcher
from cloudmap.report.summaries import describe_run


def demo(folder: Annotated[Path, typer.Argument(metavar="DIR")], as_json: AsJson = False) -> None:
    """Write a synthetic landscape and its job file to DIR, and map it."""
    with failures(as_json), launcher.ahead():
        from cloudmap.demo.files import write_demo

        show(cloudmap.run(write_demo(folder)), as_json, describe_run)
