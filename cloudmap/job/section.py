"""What all tables of the job file share: strict keys, paths, coordinate systems and ranges."""

import math
import os
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from cloudmap.errors import redact, suggest
from cloudmap.projection import parse_crs
from cloudmap.sources.links import resolve


class Section(BaseModel):
    """A table of the job file. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"{key!r} is not a known key. {suggest(key, cls.model_fields)}")
        return table

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """Only what the job sets, and no signature."""
        return [(key, public(value)) for key, value in self if key in self.model_fields_set]


def public(value: Any) -> Any:
    """Nested values without the secrets of their URLs, and without the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {public(key): public(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [public(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return redact(value) if isinstance(value, str) else value


class Typed(str):
    """Text from the command line. As a path it starts at the working folder, as the shell's do."""


def _locate(path: Any, info: ValidationInfo) -> Any:
    if not isinstance(path, str | os.PathLike):
        return path
    base = "" if isinstance(path, Typed) else (info.context or {}).get("job", "")
    path = os.fspath(path)
    if not path.strip() or "\0" in path:
        raise ValueError("the path is empty or not text. Give a file's path or URL.")
    if "://" in path or ("://" in base and not os.path.isabs(path)):
        return resolve(path, base)
    return os.path.abspath(os.path.join(os.path.dirname(base), os.path.expanduser(path)))


def _known_crs(text: Any) -> Any:
    text = f"EPSG:{text}" if isinstance(text, int) else text
    if not isinstance(text, str):
        return text
    # PROJ also takes bare numbers and names, which GDAL does not.
    crs = parse_crs(str(text))
    if "+proj" in text or "[" in text:
        return text
    return ":".join(code) if (code := crs.to_authority(min_confidence=100)) else crs.to_wkt()


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise ValueError(
            f"{pair[0]:g} is not less than {pair[1]:g}. Write the smaller number first."
        )
    return pair


def as_list(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[str, BeforeValidator(_locate)]
"""A URL, or a path made absolute from the job file's folder."""
Locations = Annotated[tuple[Location, ...], BeforeValidator(as_list)]
Crs = Annotated[str, BeforeValidator(_known_crs)]
Range = Annotated[tuple[float, float], AfterValidator(_rising)]
