from __future__ import annotations

from typing import TYPE_CHECKING

from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show
from cloudmap.cluster import launcher
from cloudmap.report.wording import number

if TYPE_CHECKING:
    from cloudmap.pipeline.scales.analysis import ScaleAnalysis


def scales(job: JobFile, settings: Settings = None, as_json: AsJson = False) -> None:
    """Find which terrain scales explain each property at each depth."""
    with failures(as_json), launcher.ahead():
        from cloudmap.pipeline.scales import analysis

        show(analysis.scales(load(job, settings)), as_json, _describe)


def _describe(analysis: ScaleAnalysis) -> str:
    lines = []
    for row in analysis.ranges:
        found = "no scale clearly beats the mean"
        if row["finest_level"] is not None:
            found = (
                f"{number(row['finest_cell_size'])} to {number(row['coarsest_cell_size'])} m; "
                f"explained variance {row['explained_by_base']:z.2f} at the finest level, "
                f"{row['explained_by_all']:z.2f} with all"
            )
        lines.append(f"{row['property']} {row['depth']}".rstrip() + f": {found}")
    return "\n".join([*lines, f"Table: {analysis.csv}", f"Page: {analysis.html}"])
