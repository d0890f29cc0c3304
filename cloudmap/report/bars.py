"""The figures that are rows of bars: calibration, errors by depth and by class, and importance."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cloudmap.report.axes import Axis
from cloudmap.report.contents import Json
from cloudmap.report.wording import number

INTERVAL = 0.9
MOST_BARS = 12
MOST_CLASS_CHARTS = 3


@dataclass(frozen=True)
class Bar:
    """``band`` is a range drawn behind the bar, by which to judge its length."""

    label: str
    value: float
    text: str
    band: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True)
class Chart:
    """``header`` names the columns of labels, bars and texts. The axis takes in ``reach``."""

    header: tuple[str, str, str]
    bars: Sequence[Bar]
    reach: float = 0.0

    @cached_property
    def axis(self) -> Axis:
        ends = [0.0, self.reach, *(end for bar in self.bars for end in (bar.value, *bar.band))]
        return Axis(min(ends), max(ends) if max(ends) > min(ends) else 1.0, 1, 99)

    def span(self, first: float, second: float) -> tuple[float, float]:
        """The start and the width of a stretch, in percent of the column."""
        start, end = sorted(self.axis.place([first, second]).tolist())
        return round(start, 1), round(end - start, 1)


def chance(expected: float, n: int) -> float:
    """How far a share of n samples strays from the expected one, 19 times in 20 at most."""
    return 1.96 * math.sqrt(expected * (1 - expected) / max(n, 1))


def _coverage_bar(label: str, found: float, expected: float, n: int) -> Bar:
    margin = chance(expected, n)
    return Bar(label, found - expected, f"{found:.1%}", (-margin, margin))


def calibration(score: Json, n: int, predictions: NDArray | None) -> Chart:
    """The share of samples up to each quantile, and in the interval by thirds of its width."""
    bars = [_coverage_bar("in the 90% interval", score["interval_coverage"], INTERVAL, n)]
    if predictions is not None and len(predictions) >= 30:
        low, high, observed = (predictions[name] for name in ("q05", "q95", "observed"))
        inside = ((low <= observed) & (observed <= high))[np.argsort(high - low, kind="stable")]
        for name, own in zip(
            ("narrow", "middling", "wide"), np.array_split(inside, 3), strict=True
        ):
            bars.append(
                _coverage_bar(f"… where it is {name}", float(own.mean()), INTERVAL, len(own))
            )
    for name, found in score["quantile_coverage"].items():
        level = float(name[1:].replace("p", "."))
        bars.append(_coverage_bar(f"up to the {level:g}% quantile", found, level / 100, n))
    return Chart(("Samples", "Off target", "Share"), bars)


def _error_bar(label: str, entry: Json) -> Bar:
    bias, rmse = entry["bias"] or 0.0, entry["rmse"] or 0.0
    return Bar(
        label, bias, f"{'+' * (bias > 0)}{number(bias, 2)} / {number(rmse, 2)}", (-rmse, rmse)
    )


def errors_by_depth(scores: Sequence[Json]) -> Chart:
    return Chart(("Depth", "", "Bias / RMSE"), [_error_bar(own["depth"], own) for own in scores])


def errors_by_class(entries: Sequence[Json], importance: Mapping[str, float | None]) -> list[Chart]:
    """The best sampled classes of the most important categorical covariates."""
    by_covariate = defaultdict(list)
    for entry in sorted(entries, key=lambda own: -own["n"]):
        by_covariate[entry["covariate"]].append(entry)
    ranked = sorted(by_covariate, key=lambda name: -(importance.get(name) or 0))
    return [
        Chart(
            (f"{name} (n)", "", "Bias / RMSE"),
            [_error_bar(f"{e['class']} ({e['n']:,})", e) for e in by_covariate[name][:MOST_BARS]],
        )
        for name in ranked[:MOST_CLASS_CHARTS]
    ]


def importance(entries: Sequence[Json], error: float | None) -> dict[str, Chart]:
    """The rises by covariate, by layer and by octave, summed over the entries' models.

    They are given relative to the held-out mean squared ``error``, or without one, to their own sum.
    """
    rises: dict[str, dict[str, float]] = {}
    for kind in ("covariate", "layer", "octave"):
        rises[kind] = defaultdict(float)
        for name, rise in (pair for entry in entries for pair in entry[f"by_{kind}"].items()):
            rises[kind][name] += rise or 0.0
    whole = error or sum(max(rise, 0) for rise in rises["covariate"].values())
    charts = {}
    for kind, own in rises.items():
        names = (
            list(own) if kind == "octave" else sorted(own, key=lambda name: -own[name])[:MOST_BARS]
        )
        if whole and len(names) > 1:
            bars = [Bar(name, own[name] / whole, f"{own[name] / whole:z.1%}") for name in names]
            # On an axis of its own, a chart of mere noise would look as telling as any.
            reach = max(rises["covariate"].values()) / whole
            charts[kind] = Chart((kind.capitalize(), "", "Rise" if error else "Share"), bars, reach)
    return charts
