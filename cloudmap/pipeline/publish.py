"""The publish stage: write a new run's folder, and only then point the catalog to it."""

import datetime
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cloudmap
from cloudmap.covariates.engine import Engine
from cloudmap.pipeline import catalog, record
from cloudmap.pipeline.fit import Fitted
from cloudmap.pipeline.maps import write_maps
from cloudmap.pipeline.models import write_models
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.predict import Recipe
from cloudmap.pipeline.products import Output, Target
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder
from cloudmap.store.keys import fingerprint


@dataclass(frozen=True)
class Edition:
    """All that a run publishes. ``files`` holds its small ones, by name."""

    plan: Plan
    started: datetime.datetime
    fitted: Mapping[Target, Fitted]
    recipes: Sequence[Recipe]
    cubes: Mapping[Output, Cube]
    files: Mapping[str, bytes]

    @property
    def key(self) -> str:
        return fingerprint(
            cloudmap.__version__, record.FORMAT, list(self.cubes.items()), self.files
        )


def already_published(edition: Edition) -> Folder | None:
    """The latest run, if it is this very edition and still has its files."""
    output = edition.plan.output
    if (latest := catalog.latest_run(output)) is None:
        return None
    folder = output / "runs" / latest
    if not {record.RECORD, "models", *edition.files} <= folder.names():
        return None
    maps = {f"{own.stem}_{name}.tif" for own, cube in edition.cubes.items() for name in cube.names}
    whole = maps | {"item.json", "maps.zarr"} <= (folder / "maps").names()
    return folder if whole and folder.read_json(record.RECORD)["key"] == edition.key else None


def publish(
    edition: Edition, engine: Engine, stages: Callable[[], dict[str, dict[str, float]]]
) -> Folder:
    plan = edition.plan
    # Ids sort by start, and the random end keeps two runs out of one folder.
    run = f"{edition.started:%Y%m%dT%H%M%S}-{edition.started.microsecond // 1000:03d}{uuid.uuid4().hex[:5]}"
    folder = plan.output / "runs" / run
    maps = write_maps(folder / "maps", edition.cubes, engine)
    write_models(folder / "models", plan.stack, edition.fitted, edition.recipes, engine)
    folder.write_many(edition.files)
    folder.write_json(catalog.ITEM, catalog.item(run, edition.started, plan.workspace.grid, maps))
    folder.write_json(
        record.RECORD,
        {
            "format": record.FORMAT,
            "id": run,
            "key": edition.key,
            "started": edition.started.isoformat(),
            "job": plan.job.resolved(),
            "inputs": record.inputs(plan),
            "versions": record.versions(),
            "stages": stages(),
        },
    )
    catalog.announce(plan.output, run)
    return folder
