"""How jobs, plans and runs show in a notebook."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cloudmap.report import summaries
from cloudmap.report.page import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cloudmap.report.contents import Contents


def job_html(job: Any) -> str:
    return render("summary.html", parts=summaries.job_parts(job))


def check_html(check: Any) -> str:
    return render("summary.html", parts=summaries.check_parts(check))


def run_html(run: Any) -> str:
    return render("summary.html", parts=summaries.run_parts(run))


def plot(
    run: str | os.PathLike[str],
    property: str | None = None,
    depth: str | None = None,
    statistics: str | Sequence[str] = ("mean", "sd", "applicable"),
) -> Figure:
    """Maps of one property at one depth, such as "0-5"; by default the first of each.

    ``run`` is a run or its folder, such as OUTPUT/latest. A large map is read from its overviews.
    """
    from cloudmap.report.plots import plot_maps

    contents = _read(run)
    names = [statistics] if isinstance(statistics, str) else list(statistics)
    return plot_maps(contents, contents.find(property, depth), names)


def plot_validation(
    run: str | os.PathLike[str], property: str | None = None, depth: str | None = None
) -> Figure:
    """Predicted against observed under each design, and importance. The arguments are as in ``plot``."""
    from cloudmap.report import plots

    contents = _read(run)
    return plots.plot_validation(contents, contents.find(property, depth))


def _read(run: str | os.PathLike[str]) -> Contents:
    from cloudmap.report.contents import Contents
    from cloudmap.store.folder import Folder

    return Contents.read(Folder.at(run))
