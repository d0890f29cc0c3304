"""Write what a person looks at: a run's two reports, its thumbnail and its QGIS styles."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from cloudmap.projection import crs_label
from cloudmap.report import agreement, places
from cloudmap.report.cautions import cautions
from cloudmap.report.colours import RAMPS, Scale
from cloudmap.report.contents import Contents, Json, Subject
from cloudmap.report.methods import design_name, methods
from cloudmap.report.page import data_url, render
from cloudmap.report.previews import Preview, read_previews
from cloudmap.report.sheets import Located, Sheet, draw_sheets
from cloudmap.report.tables import Ledger, read_ledger, read_zones
from cloudmap.report.wording import listed
from cloudmap.store.folder import Folder

REPORT, THUMBNAIL = "report.html", "thumbnail.png"
THUMBNAIL_SIDE = 400
MOST_ROWS = 200
"""Of the table of inputs and of that of zones."""


@dataclass(frozen=True)
class Confidential:
    """All that could lead to a sample or an input. The page beside the maps is never given it."""

    located: Mapping[tuple[Subject, str], Located]
    ledger: Ledger | None
    sites: str
    lost_sites: Mapping[str, int]
    zones: list[list[str]]
    record: Json

    @property
    def job(self) -> str:
        return json.dumps(self.record["job"], indent=1, ensure_ascii=False)


def write_report(folder: Folder) -> None:
    """Write report.html, and in maps/ another without sample locations, a thumbnail and styles.

    It reads nothing but the run's own folder, in which cv.csv and samples.csv may be absent.
    """
    contents = Contents.read(folder)
    previews = read_previews(contents.maps, contents.grid)
    with ThreadPoolExecutor(1) as pool:
        # Compression releases the lock, so the pictures are made while the tables are read.
        pool.map(attrgetter("url"), previews.values())
        sheets, located = draw_sheets(contents, previews)
        confidential = _confidential(contents, located)
    first = previews[contents.maps[0]]
    censored = bool(confidential.ledger and confidential.ledger.censored)
    shared = _shareable(contents, sheets, first) | {"methods": methods(contents, censored)}
    pages = {REPORT: confidential, f"maps/{REPORT}": None}
    texts = {
        name: render(
            "report.html", script="report.js", confidential=own, most_rows=MOST_ROWS, **shared
        )
        for name, own in pages.items()
    }
    texts |= {f"maps/{own.name}.qml": render("style.qml", own=previews[own]) for own in previews}
    files = {name: text.encode() for name, text in texts.items()}
    folder.write_many(files | {f"maps/{THUMBNAIL}": first.scale.png(first.within(THUMBNAIL_SIDE))})


def _shareable(contents: Contents, sheets: list[Sheet], first: Preview) -> dict[str, object]:
    record, coverage = contents.record, contents.metrics["coverage"]
    mapped = np.where(np.isnan(first.within(320)), np.nan, 1)
    return {
        "title": listed((own.property for own in contents.subjects), most=5),
        "run": record["id"],
        "started": record["started"][:16].replace("T", " "),
        "versions": record["versions"],
        "stored_model": bool(record.get("fitted_by")),
        "grid": contents.grid,
        "crs": crs_label(contents.grid.crs),
        "frame": places.frame(contents.grid),
        "silhouette": data_url(Scale("silhouette", 0, 1, steps=2).png(mapped)),
        "sheets": sheets,
        "designs": {design: design_name(design) for design in contents.designs},
        "cautions": cautions(contents),
        "counts": contents.metrics.get("samples") or {},
        "area_cells": coverage["area_cells"],
        "mapped_cells": coverage["mapped_cells"],
        "mapped_km2": coverage["mapped_km2"],
        "lost": {
            n: (own["cells"], own["km2"]) for n, own in coverage["lost"].items() if own["cells"]
        },
        "side": agreement.SIDE,
        "shares": agreement.SHARES,
        "ramps": RAMPS,
    }


def _confidential(
    contents: Contents, located: Mapping[tuple[Subject, str], Located]
) -> Confidential:
    ledger, lost = read_ledger(contents.folder), contents.metrics["coverage"]["lost"]
    return Confidential(
        located=located,
        ledger=ledger,
        sites=places.site_dots(ledger.xy, contents.grid) if ledger else "",
        lost_sites={name: own.get("sites", 0) for name, own in lost.items()},
        zones=read_zones(contents.folder, MOST_ROWS),
        record=contents.record,
    )
