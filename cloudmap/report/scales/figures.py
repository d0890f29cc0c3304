"""The variograms and model sequences of one property, with a colour for each depth."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cloudmap.report.wording import number
from cloudmap.scales.findings import Finding
from cloudmap.scales.levels import DIRECTIONS, Direction
from cloudmap.scales.loess import loess

STYLE: Any = {
    "text.parse_math": False,  # a $ in a property's name is not a formula
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 130,
}
TITLES = {
    "additive": ("Additive: coarser levels are added", "Coarsest level in the model, m"),
    "subtractive": ("Subtractive: finer levels are dropped", "Finest level in the model, m"),
}


@matplotlib.rc_context(STYLE)
def variograms(depths: Sequence[Finding], coarsest_cell: float) -> bytes:
    """Bins, spherical models with their ranges, and the cell size of the pyramid's top, as a PNG."""
    figure = Figure((5.4, 3.7), layout="constrained")
    axes, first = figure.subplots(), depths[0]
    cutoff = max(own.variography.empirical.cutoff for own in depths)
    for own, colour in zip(depths, _colours(depths), strict=True):
        bins = own.variography.empirical
        axes.plot(bins.distance, bins.semivariance, "o", ms=3.5, color=colour, label=own.depth)
        for spherical in own.variography.models[:1]:
            distance = np.linspace(0, bins.cutoff, 200)
            axes.plot(distance, spherical(distance), color=colour, lw=1.2)
        if own.variography.has_range:
            axes.axvline(own.variography.reach, color=colour, lw=0.9, alpha=0.8)
    axes.axvline(coarsest_cell, color="0.2", ls="--", lw=1)
    quantity = f"log {first.name}" if first.logged else first.name
    unit = f", ({first.unit})²" if first.unit and not first.logged else ""
    axes.set(
        title=quantity, xlabel="Distance, m", ylabel=f"Semivariance{unit}", xlim=(0, cutoff), ylim=0
    )
    if first.depth:
        figure.legend(
            loc="outside lower center", ncols=5, fontsize=8.5, handletextpad=0, columnspacing=0.4
        )
    return _png(figure)


@matplotlib.rc_context(STYLE)
def sequences(depths: Sequence[Finding], cell: float, span: float) -> bytes:
    """Both directions side by side, over bars that show each depth's relevant range, as a PNG."""
    bars = 0.2 * len(depths) + 0.1
    figure = Figure((11, 3.9 + bars), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=[3, bars])
    octaves = depths[0].octaves
    ticks = np.arange(octaves[-1] + 1)[:: 1 + (octaves[-1] > 8)]
    for direction, (curves, ranges) in zip(DIRECTIONS, grid.T, strict=True):
        for row, (own, colour) in enumerate(zip(depths, _colours(depths), strict=True)):
            _curve(curves, own, direction, span, colour)
            ends = own.relevant
            ranges.plot(
                ends or [],
                [row, row] if ends else [],
                color=colour,
                lw=7,
                marker="o",
                ms=6,
                solid_capstyle="butt",
            )
        title, label = TITLES[direction]
        curves.set_title(title)
        ranges.set_xticks(ticks, [number(cell * 2**tick) for tick in ticks])
        ranges.set_yticks(range(len(depths)), [own.depth or "relevant" for own in depths])
        ranges.set(xlabel=label, ylim=(len(depths) - 0.4, -0.6))
        for axes in (curves, ranges):
            axes.grid(axis="x", color="0.92")
    grid[0, 0].set_ylabel("Explained variance")
    figure.suptitle(depths[0].name, x=0.005, ha="left", weight="bold")
    return _png(figure)


def _curve(
    axes: Axes, finding: Finding, direction: Direction, span: float, colour: np.ndarray
) -> None:
    octaves, explained = finding.octaves, finding.sequences[direction].curve.explained
    between = np.linspace(octaves[0], octaves[-1], 100)
    smooth = loess(octaves, explained, between, span)
    axes.fill_between(between, *smooth.interval(), color=colour, alpha=0.13, lw=0)
    axes.plot(between, smooth.fit, color=colour, lw=1.8)
    axes.plot(octaves, explained, ":o", color=colour, lw=0.9, ms=2.5)


def _colours(depths: Sequence[Finding]) -> np.ndarray:
    """From light at the surface to dark below."""
    return matplotlib.colormaps["plasma"](np.linspace(0.05, 0.82, len(depths))[::-1])


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
