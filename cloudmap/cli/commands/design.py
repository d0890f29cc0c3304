from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import cloudmap
from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show
from cloudmap.report.wording import counted

if TYPE_CHECKING:
    from cloudmap.pipeline.design.sites import SamplingDesign


def design(
    job: JobFile,
    sites: Annotated[int, typer.Option("--sites", "-n", help="How many to choose.")],
    method: Annotated[
        Literal["stratified", "variance"],
        typer.Option(
            help="At random within strata, or where the latest run's variance falls most."
        ),
    ] = "stratified",
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COVARIATE",
            help="Its classes or landforms make strata. Repeatable. Default: all.",
        ),
    ] = None,
    least: Annotated[int, typer.Option(help="Sites in the smallest stratum.")] = 3,
    radius: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Over which landforms are judged. Default: 10 cells."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the random draw.")] = 0,
    properties: Annotated[
        list[str] | None,
        typer.Option(
            "--property",
            metavar="NAME",
            help="A map whose variance counts. Repeatable. Default: all.",
        ),
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Choose where to sample: by strata, or where a map is to gain most."""
    with failures(as_json):
        chosen = cloudmap.design(
            load(job, settings),
            sites,
            method=method,
            by=by or (),
            least=least,
            radius=radius,
            seed=seed,
            properties=properties or (),
        )
        show(chosen, as_json, _describe)


def _describe(chosen: SamplingDesign) -> str:
    if chosen.strata:
        effect = f"in {len(chosen.strata):,} strata"
    else:
        effect = (
            f"would remove {1 - chosen.sites[-1]['variance_left']:.1%} of the variance, noise aside"
        )
    return f"{counted(len(chosen.sites), 'site')} {effect}: {chosen.csv}"
