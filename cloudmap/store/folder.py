"""A folder on any fsspec file system, whose writes are atomic and whose listings are fresh."""

from __future__ import annotations

import contextlib
import io
import json
import os
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
import numpy as np

from cloudmap.store.overlap import LANES, Item, Result, overlapped

_WRITTEN_TOGETHER = 12
_MEDIA_TYPES = {
    ".vrt": "application/xml",
    ".qml": "application/xml",
    ".tif": "image/tiff; application=geotiff; profile=cloud-optimized",
    ".json": "application/json",
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".png": "image/png",
}


def media_type(name: str) -> str:
    path = PurePosixPath(name)
    if path.name == "item.json":
        return "application/geo+json"
    return _MEDIA_TYPES.get(path.suffix, "application/octet-stream")


@dataclass(frozen=True)
class Folder:
    """An address, cheap to send to a worker: an absolute local path or a URL.

    In an ``immutable`` folder, objects tell caches that they never change.
    """

    url: str
    immutable: bool = False

    @classmethod
    def at(cls, place: str | os.PathLike[str]) -> Folder:
        """From a URL, or a path as a user would give it."""
        text = os.fspath(place)
        return cls(text if "://" in text else os.path.realpath(os.path.expanduser(text)))

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.path(name), self.immutable)

    def path(self, name: str) -> str:
        return f"{self.url.rstrip('/')}/{name}"

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        # A cached listing hides what other workers have just written.
        protocol = "file" if self.is_local else self.url.partition("://")[0]
        # To read in parts, s3fs would ask for each object's size first, which doubles the requests.
        options = {"max_concurrency": 1} if protocol == "s3" else {}
        return fsspec.filesystem(protocol, use_listings_cache=False, **options)

    def overlapped(
        self, function: Callable[[Item], Result], items: Iterable[Item], lanes: int = LANES
    ) -> Generator[Result, None, None]:
        """``map`` for a function that waits on this store. On a disk, threads would gain nothing."""
        return overlapped(function, items, 1 if self.is_local else lanes)

    def names(self) -> set[str]:
        """The folder's own files and folders; none if it does not exist."""
        try:
            return {PurePosixPath(path).name for path in self.fs.ls(self.url, detail=False)}
        except (FileNotFoundError, NotADirectoryError):
            return set()

    def exists(self, name: str) -> bool:
        return self.fs.exists(self.path(name))

    def read(self, name: str) -> bytes:
        return self.fs.cat_file(self.path(name))

    def read_many(self, names: Sequence[str]) -> list[bytes | None]:
        """Several files, fetched side by side from object storage. None stands for a missing one."""
        ends = [None] * len(names)
        found = self.fs.cat_ranges(
            [self.path(name) for name in names], ends, ends, on_error="return"
        )
        for content in found:
            if isinstance(content, Exception) and not isinstance(content, FileNotFoundError):
                raise content
        return [None if isinstance(content, Exception) else content for content in found]

    def write(self, name: str, content: bytes, **s3_options: str) -> None:
        if self.is_local:
            with self._replacing(name) as draft:
                draft.write_bytes(content)
        else:
            self.fs.pipe_file(self.path(name), content, **self._headers(name) | s3_options)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Callable[[str, bytes], None]]:
        """Gives a ``write`` that does not wait for object storage. All is stored once the block ends."""
        if self.is_local:
            yield self.write
            return
        under_way: deque[Future[None]] = deque()
        with ThreadPoolExecutor(_WRITTEN_TOGETHER) as pool:

            def write(name: str, content: bytes) -> None:
                if len(under_way) == _WRITTEN_TOGETHER:
                    under_way.popleft().result()
                under_way.append(pool.submit(self.write, name, content))

            yield write
        for each in under_way:
            each.result()

    def write_many(self, contents: Mapping[str, bytes]) -> None:
        with self.writing() as write:
            for name, content in contents.items():
                write(name, content)

    def upload(self, name: str, file: Path, spent: bool = False) -> None:
        """Store a local file. One that is ``spent`` may be moved, not copied."""
        if self.is_local:
            with self._replacing(name) as draft:
                (shutil.move if spent else shutil.copyfile)(file, draft)
        else:
            parts = {"chunksize": 16 << 20, "max_concurrency": 4}
            self.fs.put_file(str(file), self.path(name), **parts, **self._headers(name))

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.fs.rm_file(self.path(name))

    def remove_all(self, name: str) -> None:
        """Remove a file, or a folder with all that it holds."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            self.fs.rm(self.path(name), recursive=True)

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def write_json(self, name: str, value: object) -> None:
        self.write(name, json.dumps(value, indent=1, allow_nan=False).encode())

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(io.BytesIO(self.read(name)), allow_pickle=False) as archive:
            return dict(archive)

    def write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self.write(name, buffer.getvalue())

    def _headers(self, name: str) -> dict[str, str]:
        if not self.url.startswith("s3://"):
            return {}
        caching = {"CacheControl": "max-age=31536000, immutable"} if self.immutable else {}
        return {"ContentType": media_type(name), **caching}

    @contextlib.contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            yield draft
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
