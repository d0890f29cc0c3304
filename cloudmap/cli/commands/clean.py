from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

import cloudmap
from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show

if TYPE_CHECKING:
    from cloudmap.pipeline.clean import Cleaning


def clean(
    job: JobFile,
    keep: Annotated[
        int | None, typer.Option(metavar="N", help="Runs to keep. Default: publish.keep, or 3.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be removed.")
    ] = False,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Remove old runs and unused cache."""
    with failures(as_json):
        show(cloudmap.clean(load(job, settings), keep, dry_run), as_json, _describe)


def _describe(done: Cleaning) -> str:
    lines = [
        f"{'Would remove' if done.dry_run else 'Removed'} {len(done.removed_runs)} runs "
        f"and {done.removed_results:,} cached results.",
        *(f"  {run}" for run in done.removed_runs),
        f"Runs kept: {len(done.kept)}.",
    ]
    return "\n".join(lines + ["A run is live, so the cache was left as it is."] * done.postponed)
