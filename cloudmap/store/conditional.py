"""Change a small file only if nobody else has changed it meanwhile."""

import os
from collections.abc import Callable

import locket

from cloudmap.errors import StoreError
from cloudmap.store.folder import Folder

Change = Callable[[bytes | None], bytes | None]
"""From the present content, or None if there is no file, to the new one, or None to leave it."""

ATTEMPTS = 50


def update(folder: Folder, name: str, change: Change) -> None:
    """Apply a change atomically: under a lock on a disk, and by a conditional write on S3."""
    if folder.is_local:
        _under_lock(folder, name, change)
    elif folder.url.startswith("s3://"):
        _by_etag(folder, name, change)
    else:  # fsspec has no conditional write that all file systems share
        _unguarded(folder, name, change)


def _unguarded(folder: Folder, name: str, change: Change) -> None:
    if (content := change(folder.read_many([name])[0])) is not None:
        folder.write(name, content)


def _under_lock(folder: Folder, name: str, change: Change) -> None:
    os.makedirs(folder.url, exist_ok=True)
    with locket.lock_file(folder.path(".lock")):
        _unguarded(folder, name, change)


def _by_etag(folder: Folder, name: str, change: Change) -> None:
    for _ in range(ATTEMPTS):
        # The tag is read first, so content newer than it can only make the write fail.
        try:
            condition = {"IfMatch": folder.fs.info(folder.path(name), refresh=True)["ETag"]}
        except FileNotFoundError:
            condition = {"IfNoneMatch": "*"}
        if (content := change(folder.read_many([name])[0])) is None:
            return
        try:
            return folder.write(name, content, CacheControl="no-cache", **condition)
        except OSError as error:
            if not _lost_race(error):
                raise
    raise StoreError(
        f"{folder.path(name)} keeps being changed by other runs. Run again when fewer are live."
    )


def _lost_race(error: OSError) -> bool:
    code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
    return isinstance(error, FileExistsError) or code in (
        "PreconditionFailed",
        "ConditionalRequestConflict",
    )
