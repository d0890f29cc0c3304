"""Find a published run, and read what it says of itself."""

import os
from typing import Any

from cloudmap.errors import InputError
from cloudmap.store.catalog import ITEM, latest_run
from cloudmap.store.folder import Folder

FORMAT = 1
"""Of a run's folder. Every later release must open this one."""
RECORD = "run.json"
REPORT = "report.html"
MODELS = "models/models.json"


def find_run(place: str | os.PathLike[str]) -> Folder:
    """The latest finished run of an output, or the run whose own folder is given."""
    folder = Folder.at(place)
    if (run := latest_run(folder)) is not None:
        return folder / "runs" / run
    if folder.exists(ITEM):
        return folder
    raise InputError(
        f"{folder.url} holds no finished run. Give a job's output, after `cloudmap run`."
    )


def read_part(run: Folder, name: str) -> Any:
    """One of a run's JSON files, once its record shows a format that this release knows."""
    try:
        if (found := run.read_json(RECORD)["format"]) > FORMAT:
            raise InputError(
                f"The run {run.url} has format {found}, from a newer cloudmap. Upgrade to open it."
            )
        return run.read_json(name)
    except FileNotFoundError as error:
        raise InputError(
            f"The run {run.url} is not whole ({error}). Copy all of its folder."
        ) from None
