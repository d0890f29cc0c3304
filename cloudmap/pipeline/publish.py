"""The publish stage: write a new run's folder, and only then point the catalog to it."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import cloudmap
from cloudmap.pipeline import record
from cloudmap.pipeline.clock import Times
from cloudmap.pipeline.item import stac_item
from cloudmap.pipeline.maps import ZARR, Map, write_maps
from cloudmap.pipeline.modelling import Models
from cloudmap.pipeline.models import write_models
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.runs import FORMAT, RECORD, REPORT
from cloudmap.pipeline.working import Work
from cloudmap.store import catalog
from cloudmap.store.folder import Folder
from cloudmap.store.keys import fingerprint
from cloudmap.store.leases import new_id


@dataclass(frozen=True)
class Edition:
    """All that a run publishes. ``files`` holds its small ones, by name."""

    plan: Plan
    models: Models
    maps: list[Map]
    files: Mapping[str, bytes]

    @property
    def key(self) -> str:
        return fingerprint(cloudmap.__version__, FORMAT, self.maps, self.files)


def already_published(edition: Edition) -> Folder | None:
    """The latest run, if it is this very edition and still has its files."""
    output = edition.plan.output
    if (latest := catalog.latest_run(output)) is None:
        return None
    folder = output / "runs" / latest
    maps = {own.file for own in edition.maps} | {"item.json", ZARR}
    whole = {RECORD, REPORT, "models", *edition.files} <= folder.names() and maps <= (
        folder / "maps"
    ).names()
    return folder if whole and folder.read_json(RECORD)["key"] == edition.key else None


def publish(
    edition: Edition, work: Work, started: datetime.datetime, stages: Callable[[], Times]
) -> Folder:
    plan, run = edition.plan, new_id(started)
    folder = replace(plan.output / "runs" / run, immutable=True)
    maps = write_maps(folder / "maps", edition.maps, work.session)
    write_models(folder, plan, edition.models.stems, edition.models.recipes, work.session)
    folder.write_many(edition.files)
    folder.write_json(catalog.ITEM, stac_item(run, started, plan.workspace.grid, maps))
    folder.write_json(
        RECORD,
        {
            "format": FORMAT,
            "id": run,
            "key": edition.key,
            "started": started.isoformat(),
            "stages": stages(),
            **record.origin(plan),
        },
    )
    work.session.map("publish", _write_report, [folder])
    work.lease.confirm()
    catalog.announce(plan.output, run)
    return folder


def _write_report(folder: Folder) -> None:
    from cloudmap.report.run import write_report

    write_report(folder)
