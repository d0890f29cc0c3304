"""Where the terrain functions store their steps when there is no job."""

import atexit
import contextlib
import os
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path

import locket

from cloudmap.store.folder import Folder

_PREFIX, _LOCK = "cloudmap-terrain-", "in-use"


def new_folder(scratch: str | os.PathLike | None) -> Folder:
    """New for each call, since nothing reliably tells one array from another."""
    place = os.fspath(scratch or _temporary())
    parent = Folder(place if "://" in place else os.path.abspath(place))
    return parent / f"{_PREFIX}{uuid.uuid4().hex}"


@cache
def _temporary() -> Path:
    """This process's folder. A restarted notebook cannot remove its own, so the next process does."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    for lock in folder.parent.glob(f"{_PREFIX}*/{_LOCK}"):
        with contextlib.suppress(locket.LockError, OSError):
            if lock.parent.lstat().st_uid == folder.stat().st_uid:
                with locket.lock_file(str(lock), timeout=0):
                    shutil.rmtree(lock.parent)
    # It gets its name once it is held, so that no other process finds it free.
    held = locket.lock_file(str(folder / "new"))
    held.acquire()
    (folder / "new").rename(folder / _LOCK)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(held.release)
    return folder
