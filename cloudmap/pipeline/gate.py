"""The accuracy gate: a map that validates worse than the job allows is not published."""

from collections.abc import Iterator, Sequence
from typing import Any

from cloudmap.errors import CloudmapError
from cloudmap.job.publish import PublishSection


class GateError(CloudmapError):
    """The models were fitted and validated, but fall short of the job's [publish] table."""


def pass_gate(settings: PublishSection, scores: Sequence[dict[str, Any]]) -> None:
    if failures := [failure for score in scores for failure in _failures(settings, score)]:
        raise GateError(
            f"Nothing was published, and any earlier run stands: {'; '.join(failures[:10])}. "
            "Improve the samples or covariates, or lower the limits in [publish]."
        )


def _failures(settings: PublishSection, score: dict[str, Any]) -> Iterator[str]:
    explained = settings.min_explained_variance
    limits = {
        "explained_variance": explained.get(score["property"])
        if isinstance(explained, dict)
        else explained,
        "interval_coverage": settings.min_interval_coverage,
    }
    for name, least in limits.items():
        if least is not None and (score[name] is None or score[name] < least):
            found = "undefined" if score[name] is None else f"{score[name]:.3f}"
            where = " ".join(filter(None, (score["property"], score["depth"])))
            yield f"the {name.replace('_', ' ')} of {where} ({score['design']}) is {found}, under {least:g}"
