"""What the commands print for a person to read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cloudmap.pipeline.check import Check
    from cloudmap.pipeline.run import Run


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(str(c).ljust(w) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def size(count: float) -> str:
    """
    >>> size(3.5e9), size(2e5)
    ('3.5 GB', '0.2 MB')
    """
    factor, unit = next(
        pair
        for pair in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"))
        if count >= pair[0] or pair[1] == "MB"
    )
    return f"{float(f'{count / factor:.2g}'):g} {unit}"


def duration(seconds: float) -> str:
    factor, unit = next(
        pair
        for pair in ((3600, "h"), (60, "min"), (1, "s"))
        if seconds >= 1.5 * pair[0] or pair[1] == "s"
    )
    return f"{seconds / factor:,.0f} {unit}"


def _counts(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in list(counts.items())[:4])


def describe_check(plan: Check) -> str:
    grid = plan.grid
    samples = [
        (s.property, s.depth, f"{s.kept:,} kept", f"dropped: {_counts(s.dropped) or 'none'}")
        for s in plan.samples
    ]
    covariates = [
        (name, f"{len(own)} layer{'s' * (len(own) > 1)}") for name, own in plan.covariates.items()
    ]
    return "\n".join(
        [
            f"Grid: {grid.height:,} rows × {grid.width:,} columns of {grid.resolution:g} m in {grid.crs}",
            f"Tiles: {grid.tiles:,} of {grid.tile} × {grid.tile} cells",
            *(["Samples:", *table(samples)] if samples else []),
            *([f"  Rows not used: {_counts(plan.unused_rows)}"] if plan.unused_rows else []),
            "Covariates:",
            *table(covariates),
            f"Output: {plan.maps} maps to {plan.output}",
            f"Memory per worker: about {size(plan.memory_per_worker)}",
            f"Storage: at most about {size(plan.storage)}",
            f"Time: very roughly {duration(plan.seconds)} on {plan.workers} workers, with nothing cached",
            "No faults found.",
        ]
    )


def describe_run(run: Run) -> str:
    def cell(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    header = (
        "property",
        "depth",
        "design",
        "n",
        "RMSE",
        "explained variance",
        "90% interval covers",
    )
    rows = [
        (
            s["property"],
            s["depth"],
            s["design"],
            s["n"],
            cell(s["rmse"], ".3g"),
            cell(s["explained_variance"], ".2f"),
            cell(s["interval_coverage"], ".0%"),
        )
        for s in run.scores
    ]
    if run.run is None:
        end = f"Stopped after {list(run.stages)[-1]}. Nothing was published."
    else:
        end = f"{'Nothing changed. The latest run is' if run.reused else 'Published'} {run.run}"
    return "\n".join([*(["Cross-validation:", *table([header, *rows])] if rows else []), end])
