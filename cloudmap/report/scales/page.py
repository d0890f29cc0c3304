"""The page of the scale analysis: figures 2, 3 and 4 of Rentschler et al. (2022), for a job."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from markupsafe import Markup

from cloudmap.job.scales import ScalesSection
from cloudmap.report.colours import Scale
from cloudmap.report.page import data_url, figure, render
from cloudmap.report.wording import UNDEFINED, number
from cloudmap.scales.findings import Finding
from cloudmap.scales.levels import highest_octave

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Picture:
    """One attribute at one octave, as (y, x) values."""

    attribute: str
    unit: str
    octave: float
    values: np.ndarray


def scales_page(
    findings: Sequence[Finding], pictures: Sequence[Picture], cell: float, settings: ScalesSection
) -> str:
    """``cell`` is the grid's cell size in metres."""
    from cloudmap.report.scales import figures  # matplotlib takes a while to load

    properties = _grouped(findings, lambda own: own.name)
    top = findings[0].octaves[-1]
    useful = highest_octave(
        max(own.variography.reach * own.variography.has_range for own in findings), cell
    )
    return render(
        "scales.html",
        settings=settings,
        cell=cell,
        levels=len(findings[0].octaves),
        top=int(top),
        useful=useful,
        ranges=[_range_row(own, cell) for own in findings],
        octaves=sorted({own.octave for own in pictures}),
        gallery={
            name: [_thumbnail(picture) for picture in own]
            for name, own in _grouped(pictures, lambda own: own.attribute).items()
        },
        variograms=[
            figure(figures.variograms(own, cell * 2**top), f"Variograms of {name}")
            for name, own in properties.items()
        ],
        sequences=[
            figure(figures.sequences(own, cell, settings.span), f"Model sequences of {name}")
            for name, own in properties.items()
        ],
        fitted=[
            [
                own.name,
                own.depth,
                model.shape + f", ν = {model.nu:g}" * (model.shape == "matern"),
                *map(
                    number, (model.nugget, model.partial_sill, model.practical_range, model.misfit)
                ),
            ]
            for own in findings
            for model in own.variography.models
        ],
    )


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _range_row(finding: Finding, cell: float) -> list[str]:
    sizes = dict.fromkeys(number(cell * 2**octave) for octave in finding.relevant or ())
    explained = finding.sequences["additive"].curve.explained[[0, -1]]
    variography = finding.variography
    return [
        finding.name,
        finding.depth,
        number(finding.sites),
        " to ".join(sizes) or "none",
        *(UNDEFINED if np.isnan(own) else f"{own:z.2f}" for own in explained),
        number(variography.reach) if variography.has_range else "not found",
        str(highest_octave(variography.reach, cell)),
    ]


def _thumbnail(picture: Picture) -> tuple[Markup, str]:
    """The image, in colours of its own since coarse levels vary far less, and their span in words."""
    logged = picture.attribute == "flow_accumulation"
    values = np.log10(picture.values) if logged else picture.values
    scale = Scale.spanning("viridis", [values])
    low, high = (number(10**end if logged else end, 2) for end in (scale.low, scale.high))
    unit = "" if picture.unit == "1" else f" {picture.unit}"
    return data_url(scale.png(values)), f"{low} to {high}{unit}{', log' * logged}"
