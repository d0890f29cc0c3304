"""Small results, each a set of arrays under its key."""

import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cloudmap.errors import LostResultError
from cloudmap.store.folder import Folder


@dataclass(frozen=True)
class Stored:
    """The address of one result."""

    folder: Folder
    key: str

    @property
    def name(self) -> str:
        return f"{self.key}.npz"

    def put(self, arrays: Mapping[str, Any]) -> None:
        self.folder.write_arrays(self.name, arrays)

    def get(self) -> dict[str, np.ndarray]:
        try:
            return self.folder.read_arrays(self.name)
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            self.folder.remove(self.name)
            raise LostResultError(
                f"The stored result {self.folder.path(self.name)} is missing or damaged."
            ) from None


def absent(results: Iterable[Stored]) -> set[Stored]:
    """Those that are not stored yet, found with one listing of each folder."""
    wanted = set(results)
    present = {folder: folder.names() for folder in {result.folder for result in wanted}}
    return {result for result in wanted if result.name not in present[result.folder]}


def nest(**parts: Mapping[str, Any]) -> dict[str, Any]:
    """Several sets of arrays as one, each under a prefix."""
    return {
        f"{prefix}/{name}": array
        for prefix, arrays in parts.items()
        for name, array in arrays.items()
    }


def part(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    start = f"{prefix}/"
    return {
        name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)
    }
