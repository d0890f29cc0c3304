"""An output's STAC catalog, which points to the latest finished run."""

import json
import os
import re
import uuid
from typing import Any

from cloudmap.errors import InputError
from cloudmap.store import conditional
from cloudmap.store.folder import Folder

CATALOG, ITEM, LATEST = "catalog.json", "maps/item.json", "latest"
STAC_VERSION = "1.1.0"
_ITEM_LINK = re.compile(rf"\./runs/(\w[\w.-]*)/{ITEM}")


def latest_run(output: Folder) -> str | None:
    """The id of the latest finished run, or None before the first."""
    return _linked(output, output.read_many([CATALOG])[0])


def _linked(output: Folder, content: bytes | None) -> str | None:
    if content is None:
        return None
    try:
        (link,) = (link["href"] for link in json.loads(content)["links"] if link["rel"] == "item")
        return _ITEM_LINK.fullmatch(link)[1]  # type: ignore[index]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{output.path(CATALOG)} was not written by cloudmap, and is not replaced. "
            "Choose another output, or move the file."
        ) from None


def announce(output: Folder, run: str) -> None:
    """Point the catalog to a finished run, unless it already points to one that started later."""

    def change(content: bytes | None) -> bytes | None:
        if (_linked(output, content) or "") > run:
            return None
        if output.is_local:
            _link_latest(output, run)
        return json.dumps(_catalog(run), indent=1).encode()

    conditional.update(output, CATALOG, change)


def _catalog(run: str) -> dict[str, Any]:
    return {
        "type": "Catalog",
        "stac_version": STAC_VERSION,
        "id": "cloudmap",
        "description": "Maps of soil properties with their uncertainty. The item is the latest finished run.",
        "links": [
            {"rel": "root", "href": f"./{CATALOG}", "type": "application/json"},
            {"rel": "item", "href": f"./runs/{run}/{ITEM}", "type": "application/geo+json"},
        ],
    }


def _link_latest(output: Folder, run: str) -> None:
    draft = output.path(f".{uuid.uuid4().hex}.draft")
    try:
        os.symlink(f"runs/{run}", draft, target_is_directory=True)
    except (
        OSError
    ):  # FAT disks, and Windows by default, have no links; the catalog is the authority
        return
    os.replace(draft, output.path(LATEST))
