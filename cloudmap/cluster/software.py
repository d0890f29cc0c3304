"""The software of one process, and how another's differs. Dask only warns of a difference."""

import functools
import hashlib
import socket
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import cloudmap

EXACT = ("cloudmap", "dask", "distributed")
LIBRARIES = (
    *("numpy", "scipy", "numba", "scikit-learn", "pandas", "pydantic"),
    *("rasterio", "pyproj", "shapely", "zarr", "numcodecs"),
)
"""Their objects travel in tasks, or they decide a result. Like Python, they may differ by a patch."""
ABSENT = "none"


@dataclass(frozen=True)
class Software:
    """``place`` is the host and folder of cloudmap's code, and ``code`` a hash of it."""

    versions: Mapping[str, str]
    place: tuple[str, str]
    code: str

    def differences(self, other: "Software") -> list[str]:
        found = differences(self.versions, other.versions)
        # In one folder, the hashes differ only if a file was edited between the two looks.
        if not found and self.place != other.place and self.code != other.code:
            return [f"other code under the same cloudmap version, {cloudmap.__version__}"]
        return found


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """Those of their versions that do not go with ours.

    >>> differences({"Python": "3.11.7", "zarr": "3.1.6"}, {"Python": "3.12.1", "zarr": "3.1.2"})
    ['Python 3.12.1 (here 3.11.7)']
    """
    return [
        f"{name} {version} (here {ours[name]})"
        for name, version in theirs.items()
        if name in ours and _significant(name, version) != _significant(name, ours[name])
    ]


def _significant(name: str, version: str) -> list[str]:
    return version.split(".")[: None if name in EXACT else 2]


@functools.cache
def installed() -> Software:
    folder = Path(cloudmap.__file__).parent
    code = hashlib.sha256()
    for name in sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.py")):
        code.update((folder / name).read_bytes().replace(b"\r\n", b"\n"))
    versions = {
        "Python": ".".join(map(str, sys.version_info[:3])),
        "cloudmap": cloudmap.__version__,
    } | {name: _version(name) for name in ("dask", "distributed", *LIBRARIES)}
    return Software(versions, (socket.gethostname(), str(folder)), code.hexdigest())


def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return ABSENT
