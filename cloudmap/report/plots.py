"""A run's maps and validation as matplotlib figures, for a notebook or a paper."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest
from cloudmap.grid import Grid
from cloudmap.report.agreement import SIDE, Agreement
from cloudmap.report.bars import Chart
from cloudmap.report.contents import APPLICABLE, Contents, Subject
from cloudmap.report.methods import design_name
from cloudmap.report.previews import Preview, read_previews
from cloudmap.report.sheets import importance_charts
from cloudmap.report.tables import read_predictions

_BLUE, _ORANGE = "#1f6390", "#d9772b"


def plot_maps(contents: Contents, subject: Subject, statistics: list[str]) -> Figure:
    known = {own.statistic: own for own in subject.maps}
    for name in statistics:
        if name not in known:
            raise InputError(f"{subject.label} has no map {name!r}. {suggest(name, known)}")
    grid, maps = contents.grid, [known[name] for name in statistics]
    height = 3.6 * min(grid.height * grid.dy / (grid.width * grid.dx), 1.4) + 1.6
    figure, axes = _figure(len(maps), height, subject.label)
    previews = read_previews(maps, grid)
    for own, ax in zip(maps, axes, strict=True):
        _draw_map(ax, previews[own], grid)
    axes[0].set_ylabel("km north")
    for ax in axes[1:]:
        ax.tick_params(labelleft=False)
    return figure


def plot_validation(contents: Contents, subject: Subject) -> Figure:
    """Predicted against observed under each design, and the covariates' importance."""
    found = {design: rows for own, design, rows in read_predictions(contents) if own == subject}
    if not found:
        raise InputError(
            f"The run holds no held-out predictions of {subject.label}. Plot the run that fitted it."
        )
    chart = importance_charts(contents, subject).get("covariate")
    figure, axes = _figure(len(found) + bool(chart), 4.3, subject.label)
    for (design, predictions), ax in zip(found.items(), axes, strict=False):
        _draw_agreement(ax, predictions, subject.unit)
        ax.set_title(design_name(design), fontsize="medium")
    if chart:
        _draw_importance(axes[-1], chart)
    return figure


def _figure(panels: int, height: float, title: str) -> tuple[Figure, list[Axes]]:
    figure, axes = plt.subplots(
        1, panels, figsize=(4 * panels, height), layout="constrained", squeeze=False
    )
    # A notebook would otherwise show it twice: as an open figure, and as the cell's value.
    plt.close(figure)
    figure.suptitle(_literal(title), fontweight="bold")
    return figure, list(axes[0])


def _literal(text: str) -> str:
    """Between two dollar signs matplotlib would read a name as mathematics."""
    return text.replace("$", r"\$")


def _draw_map(ax: Axes, own: Preview, grid: Grid) -> None:
    left, bottom, right, top = (edge / 1000 for edge in grid.bounds)
    colours, low, high = ListedColormap(own.scale.palette / 255), own.scale.low, own.scale.high
    image = ax.imshow(
        own.values,
        colours,
        vmin=low,
        vmax=high,
        extent=(left, right, bottom, top),
        interpolation="nearest",
    )
    ax.set_xlabel("km east")
    ax.ticklabel_format(useOffset=False)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.yaxis.set_major_locator(MaxNLocator(4))
    bar = ax.figure.colorbar(image, ax=ax, location="bottom", shrink=0.8, aspect=25)
    if own.map.statistic == APPLICABLE:
        ax.set_title("area of applicability", fontsize="medium")
        bar.set_ticks([0.25, 0.75], labels=["outside", "inside"])
    else:
        ax.set_title(_literal(own.map.meaning), fontsize="medium")
        bar.set_label(_literal(own.map.unit))


def _draw_agreement(ax: Axes, predictions: NDArray, unit: str) -> None:
    own = Agreement.of(predictions["observed"], predictions["mean"])
    x, y = own.axis.place(predictions["observed"]), own.axis.place(predictions["mean"])
    ax.scatter(x, y, s=5, c="0.3", alpha=0.5, linewidths=0, rasterized=True)
    for ring in (ring for rings in own.contours for ring in rings):
        ax.plot(*ring.T, color=_BLUE, linewidth=0.9)
    ax.plot([0, SIDE], [0, SIDE], color="black", linewidth=1)
    ax.plot([0, SIDE], own.line, color=_ORANGE)
    places, labels = zip(*own.axis.ticks, strict=True)
    notes = ", ".join(filter(None, [_literal(unit), "log scale" * own.axis.log]))
    for axis, name in ((ax.xaxis, "Observed"), (ax.yaxis, "Predicted")):
        axis.set_ticks(places, labels)
        axis.set_label_text(f"{name} ({notes})" if notes else name)
    ax.set(xlim=(0, SIDE), ylim=(0, SIDE), aspect="equal")


def _draw_importance(ax: Axes, chart: Chart) -> None:
    labels = [_literal(bar.label) for bar in chart.bars]
    ax.barh(
        -np.arange(len(labels)), [bar.value for bar in chart.bars], tick_label=labels, color=_BLUE
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(f"{chart.header[2]} (squared error when shuffled)")
    ax.set_title("importance", fontsize="medium")
