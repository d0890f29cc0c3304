"""A job, its plan and its run in brief: the same parts as text, and as HTML in ``notebook``.

Each function takes the object of that name from the packages above this one. Commands import this
module before they start, so it loads nothing heavy.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cloudmap.report.wording import counted, duration, fixed, number, share, size

Rows = Sequence[Sequence[object]]


@dataclass(frozen=True)
class Part:
    """One fact, or a table under a title. A part without a title is a sentence."""

    title: str
    text: str = ""
    rows: Rows = ()
    header: Sequence[str] = ()


def table(rows: Rows) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(str(c).ljust(w) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def as_text(parts: Sequence[Part]) -> str:
    lines = []
    for part in parts:
        lines.append(f"{part.title}: {part.text}".rstrip() if part.title else part.text)
        lines += table([part.header, *part.rows] if part.header else part.rows)
    return "\n".join(lines)


def describe_job(job: Any) -> str:
    return as_text(job_parts(job))


def describe_check(check: Any) -> str:
    return as_text(check_parts(check))


def describe_run(run: Any) -> str:
    return as_text(run_parts(run))


def job_parts(job: Any) -> list[Part]:
    """The keys that the job sets, without its secrets."""
    given = _only(job.resolved(), job.model_dump(mode="json", exclude_unset=True, warnings=False))
    parts = []
    for key, value in given.items():
        title = key.capitalize()
        if not isinstance(value, dict):
            parts.append(Part(title, str(value)))
        elif isinstance(getattr(job, key), dict):
            parts.append(Part(title, rows=[(n, _settings(own)) for n, own in value.items()]))
        else:
            parts.append(Part(title, rows=[(n, _value(own)) for n, own in value.items()]))
    return parts


def _only(resolved: Any, given: Any) -> Any:
    if isinstance(resolved, dict) and isinstance(given, dict):
        return {key: _only(resolved[key], own) for key, own in given.items() if key in resolved}
    return resolved


def _settings(values: Any) -> str:
    if not isinstance(values, dict):
        return _value(values)
    return ", ".join(f"{key} = {_value(own)}" for key, own in values.items())


def _value(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8:
        return f"{_value(value[:3])[:-1]}, and {len(value) - 3:,} more]"
    return json.dumps(value, ensure_ascii=False)


def check_parts(check: Any) -> list[Part]:
    grid = check.grid
    covariates = [(name, counted(len(own), "layer")) for name, own in check.covariates.items()]
    workers = counted(check.workers, "worker")
    return [
        Part(
            "Grid",
            f"{grid.height:,} rows × {grid.width:,} columns of {grid.resolution:g} m in {grid.crs}",
        ),
        Part("Tiles", f"{grid.tiles:,} of {grid.tile} × {grid.tile} cells"),
        *_sample_parts(check),
        Part("Covariates", rows=covariates),
        Part("Output", f"{check.maps} maps to {check.output}"),
        Part("Memory per worker", f"about {size(check.memory_per_worker)}"),
        Part("Storage", f"at most about {size(check.storage)}"),
        Part("Time", f"very roughly {duration(check.seconds)} on {workers}, with nothing cached"),
        Part("", "No faults found."),
    ]


def _sample_parts(check: Any) -> Iterator[Part]:
    rows = [
        (s.property, s.depth, f"{s.kept:,} kept", f"dropped: {_counts(s.dropped) or 'none'}")
        for s in check.samples
    ]
    if rows:
        yield Part("Samples", rows=rows)
    if check.unused_rows:
        yield Part("Rows not used", _counts(check.unused_rows))


def _counts(counts: Mapping[str, int], most: int = 4) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    if rest := sum(count for _, count in ranked[most:]):
        ranked[most:] = [("for other reasons", rest)]
    return "; ".join(f"{count:,} {reason}" for reason, count in ranked)


SCORE_HEADER = (
    "property",
    "depth",
    "design",
    "n",
    "RMSE",
    "explained variance",
    "90% interval covers",
)


def score_row(score: Mapping[str, Any]) -> tuple[str, ...]:
    """An entry of the scores in metrics.json, under ``SCORE_HEADER``."""
    return (
        score["property"],
        score["depth"],
        score["design"],
        number(score["n"]),
        number(score["rmse"]),
        fixed(score["explained_variance"]),
        share(score["interval_coverage"]),
    )


def run_parts(run: Any) -> list[Part]:
    rows = [score_row(score) for score in run.scores]
    if run.run is None:
        end = f"Stopped after {list(run.stages)[-1]}. Nothing was published."
    else:
        end = f"{'Nothing changed. The latest run is' if run.reused else 'Published'} {run.run}"
    return [
        *([Part("Cross-validation", rows=rows, header=SCORE_HEADER)] if rows else []),
        *([Part("Report", f"{run.run}/report.html")] if run.run else []),
        Part("", end),
    ]
