"""The figures of each property at each depth, sorted by who may see them."""

from collections.abc import Mapping
from dataclasses import dataclass

from numpy.typing import NDArray

from cloudmap.report import bars
from cloudmap.report.agreement import Agreement, shown
from cloudmap.report.axes import dots
from cloudmap.report.contents import APPLICABLE, Contents, Json, Map, Subject
from cloudmap.report.places import ErrorMap
from cloudmap.report.previews import Preview, is_spread
from cloudmap.report.tables import read_predictions


@dataclass(frozen=True)
class Accuracy:
    """Under one design. A run from a stored model has scores, but no predictions to draw."""

    score: Json
    agreement: Agreement | None
    calibration: bars.Chart
    by_depth: bars.Chart


@dataclass(frozen=True)
class Sheet:
    """What anyone may see of a subject. ``panels`` holds its maps under their headings."""

    subject: Subject
    panels: dict[str, list[Preview]]
    accuracy: dict[str, Accuracy]
    importance: dict[str, bars.Chart]


@dataclass(frozen=True)
class Located:
    """What tells of single samples, or of where they are, under one design.

    A class's errors belong here: a rare class is a small place.
    """

    dots: str
    by_place: ErrorMap
    by_class: list[bars.Chart]


def draw_sheets(
    contents: Contents, previews: Mapping[Map, Preview]
) -> tuple[list[Sheet], dict[tuple[Subject, str], Located]]:
    accuracy, located = {}, {}
    for subject, design, predictions in read_predictions(contents):
        for score in contents.scores(subject):
            if score["design"] == design:
                agreement = Agreement.of(predictions["observed"], predictions["mean"])
                accuracy[subject, design] = _accuracy(contents, score, agreement, predictions)
                located[subject, design] = _located(
                    contents, subject, design, agreement, predictions
                )
    sheets = [
        Sheet(
            subject,
            _panels([previews[own] for own in subject.maps]),
            {
                s["design"]: accuracy.get((subject, s["design"])) or _accuracy(contents, s)
                for s in contents.scores(subject)
                if s["n"]
            },
            importance_charts(contents, subject),
        )
        for subject in contents.subjects
    ]
    return sheets, located


def importance_charts(contents: Contents, subject: Subject) -> dict[str, bars.Chart]:
    """A part of a composition has that of the whole's log-ratios, and a derived map has none."""
    if entries := contents.entries("importance", subject):
        # Importance is measured in the folds of the first design that metrics.json lists.
        error = next((own["rmse"] for own in contents.entries("scores", subject)), None)
        return bars.importance(entries, error and error**2)
    wholes = [name for name, parts in contents.compositions.items() if subject.property in parts]
    ratios = [
        own
        for own in contents.metrics.get("importance") or ()
        if own["depth"] == subject.depth and own["property"].rpartition("_ilr")[0] in wholes
    ]
    return bars.importance(ratios, None)


def _panels(previews: list[Preview]) -> dict[str, list[Preview]]:
    panels: dict[str, list[Preview]] = {"Prediction": [], "Uncertainty": [], "Applicability": []}
    for own in previews:
        name = own.map.statistic
        heading = "Uncertainty" if is_spread(name) else "Prediction"
        panels["Applicability" if name == APPLICABLE else heading].append(own)
    return {heading: own for heading, own in panels.items() if own}


def _accuracy(
    contents: Contents,
    score: Json,
    agreement: Agreement | None = None,
    predictions: NDArray | None = None,
) -> Accuracy:
    about = score["property"], score["design"]
    depths = [s for s in contents.metrics["scores"] if (s["property"], s["design"]) == about]
    calibration = bars.calibration(score, contents.sample_size(score), predictions)
    return Accuracy(score, agreement, calibration, bars.errors_by_depth(depths))


def _located(
    contents: Contents, subject: Subject, design: str, agreement: Agreement, predictions: NDArray
) -> Located:
    some = predictions[shown(predictions["observed"], predictions["mean"])]
    classes = [e for e in contents.entries("residuals_by_class", subject) if e["design"] == design]
    ranking: Json = next((e["by_covariate"] for e in contents.entries("importance", subject)), {})
    return Located(
        dots(agreement.axis.place(some["observed"]), agreement.axis.place(some["mean"])),
        ErrorMap.of(predictions, contents.grid),
        bars.errors_by_class(classes, ranking),
    )
