from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from cloudmap.cli.options import AsJson
from cloudmap.cli.outcome import failures, show
from cloudmap.errors import InputError
from cloudmap.report.summaries import Part, as_text

if TYPE_CHECKING:
    from cloudmap.pipeline.draft.job import Draft
    from cloudmap.pipeline.draft.position import System


def init(
    samples: Annotated[str, typer.Argument(metavar="SAMPLES", help="The table of samples.")],
    rasters: Annotated[
        list[str], typer.Argument(metavar="RASTER...", help="Covariates: files, globs or folders.")
    ],
    crs: Annotated[
        str | None, typer.Option(help="The samples' coordinate system, such as EPSG:4326.")
    ] = None,
    properties: Annotated[
        list[str] | None,
        typer.Option("--property", metavar="[NAME=]COLUMN", help="What to map. Repeatable."),
    ] = None,
    job: Annotated[
        str, typer.Option("--job", "-o", metavar="FILE", help="The file to write.")
    ] = "cloudmap.toml",
    sites: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of sites to join to the samples.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, or a layer.")] = None,
    encoding: Annotated[str, typer.Option(help="Of a text table, such as cp1252.")] = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Draft a commented job file from a table of samples and rasters."""
    with failures(as_json):
        from cloudmap.pipeline.draft.job import Request, write_draft

        request = Request(samples, rasters, job, crs, properties or (), sites, sheet, encoding)
        at_terminal = sys.stdin.isatty() and sys.stderr.isatty() and not as_json
        show(write_draft(request, _ask_crs if at_terminal else None), as_json, _describe)


def _ask_crs(systems: Sequence[System]) -> str | None:
    from cloudmap.projection import parse_crs

    listed = {str(number): own for number, own in enumerate(systems, 1)}
    print("Which coordinate system are the samples in? The survey's records say.", file=sys.stderr)
    for number, own in listed.items():
        print(f"  {number}. {own}", file=sys.stderr)
    while True:
        choices = "A number from the list, a code" if listed else "A code"
        print(
            f"{choices} such as EPSG:4326, or Enter to decide later: ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        answer = sys.stdin.readline().strip()
        typed = f"EPSG:{answer}" if answer.isdecimal() else answer
        crs = listed[answer].crs if answer in listed else typed
        try:
            return crs if crs and parse_crs(crs) else None
        except InputError as error:
            print(error, file=sys.stderr)


def _describe(draft: Draft) -> str:
    job = shlex.quote(draft.job)
    parts = [
        Part("Guessed, and marked GUESS", rows=list(draft.guesses.items())),
        Part("To fill in, marked EDIT", rows=list(draft.edits.items())),
        Part("Systems that would fit", rows=[(own,) for own in draft.crs_candidates]),
    ]
    then = f"{'Edit it' if draft.edits else 'Look it over'}, then: cloudmap check {job} && cloudmap run {job}"
    return as_text([*(own for own in parts if own.rows), Part("", f"Wrote {draft.job}. {then}")])
