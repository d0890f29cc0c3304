"""A plan's input files, and their copies in the store for workers that cannot see this machine."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from cloudmap.covariates.covariate import Workspace
from cloudmap.sources import files
from cloudmap.sources.asset import Asset, File
from cloudmap.store.keys import fingerprint

T = TypeVar("T")


def _parts(value: Any) -> dict[Any, Any]:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, tuple | list) else {}


def find_all(kind: type[T], value: object) -> Iterator[T]:
    """Each instance within nested dataclasses, tuples and mappings."""
    if isinstance(value, kind):
        yield value
    for part in _parts(value).values():
        yield from find_all(kind, part)


def _with_files(value: Any, copies: Mapping[File, File]) -> Any:
    if isinstance(value, File):
        return copies.get(value, value)
    parts = _parts(value)
    changed = {
        key: new for key, old in parts.items() if (new := _with_files(old, copies)) is not old
    }
    if not changed:
        return value
    if isinstance(value, Mapping):
        return parts | changed
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))((parts | changed).values())
    return dataclasses.replace(value, **changed)


def upload_local(planned: T, workspace: Workspace, note: Callable[[str], None]) -> T:
    """The same plan, reading copies of its local rasters. A version of a file is uploaded once."""
    copies = {}
    for group in dict.fromkeys((asset.file, *asset.sidecars) for asset in find_all(Asset, planned)):
        if "://" in group[0].href:
            continue
        group = tuple(file for file in group if file.version and "://" not in file.href)
        # Sidecars, and the sources of a VRT, keep their places relative to the raster.
        root = Path(os.path.commonpath([os.path.dirname(file.href) for file in group]))
        folder = workspace.folder("inputs", fingerprint(group))
        names = {file: Path(file.href).relative_to(root).as_posix() for file in group}
        if not folder.exists("done"):
            note(f"Uploading {group[0].address} to the store, where the workers can read it.")
            for file, name in names.items():
                folder.upload(f"files/{name}", Path(file.href))
                files.confirm_unchanged(file)
            folder.write("done", b"")
        for file, name in names.items():
            href = folder.path(f"files/{name}")
            copies[file] = dataclasses.replace(file, href=href, version=None, alone=len(group) == 1)
    return _with_files(planned, copies)
