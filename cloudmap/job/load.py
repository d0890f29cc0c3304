"""Read a job file, apply settings from the command line, and explain its faults."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from cloudmap.errors import InputError
from cloudmap.job.covariates import KINDS
from cloudmap.job.section import Typed
from cloudmap.sources import files

MOST_BYTES = 4 << 20
_FORM = re.compile(r"(constrained-)?(str|int|float)|bool|[a-z-]*\[.*\]|Companion|QualityMask")
_WORDING = {
    "^Value error, ": "",
    "Input should": "this should",
    "a valid tuple": "a list",
    r"a valid dictionary( or (instance of \w+|object to extract fields from))?": "a table",
}


def read_toml(href: str) -> dict[str, Any]:
    if files.size(href) > MOST_BYTES:
        raise InputError(
            f"{href} is over {MOST_BYTES >> 20} MiB, which no job file is. Check the path."
        )
    try:
        return tomllib.loads(files.fetch(href).decode("utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{href} is not UTF-8 text. Save the job file as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{href} nests its lists or tables too deeply to be a job file.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{href} is not valid TOML: {error}. Put text in quotes, and write paths with /."
        ) from None


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Settings of the form key.path=value. A value is TOML, or else plain text.

    >>> parse_settings(["grid.tile=256", "output=s3://soil/a"])
    {'grid.tile': 256, 'output': 's3://soil/a'}
    """
    parsed = {}
    for setting in settings:
        key, equals, words = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(
                f"--set {setting!r} has no key and value. Write it like --set grid.tile=256."
            )
        try:
            value = tomllib.loads(f"value = {words}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            value = words
        parsed[key.strip()] = value
    return parsed


def apply_settings(table: dict[str, Any], settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        *parents, last = key.split(".")
        place = table
        for parent in parents:
            place = place.setdefault(parent, {})
            if not isinstance(place, dict):
                raise InputError(
                    f"Cannot set {key}: {parent} is a value, not a table. Set {parent} itself."
                )
        place[last] = _typed(value)


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return Typed(value) if isinstance(value, str) or hasattr(value, "__fspath__") else value


def explain(error: ValidationError, href: str) -> InputError:
    """Every fault of a job file, one a line, each under its key."""
    faults: dict[tuple[str, ...], str] = {}
    for fault in error.errors():
        message = "this is required. Add it." if fault["type"] == "missing" else fault["msg"]
        faults.setdefault(_key(fault["loc"]), _plain(message))
    # A value that fails inside one form of a union also fails to be the other forms.
    outer = {key[:length] for key in faults for length in range(len(key))}
    lines = [
        f"{'.'.join(key)}: {message}" if key else message
        for key, message in faults.items()
        if key not in outer
    ]
    if len(lines) == 1:
        return InputError(f"{href}: {lines[0]}")
    return InputError(f"{href} has {len(lines)} faults:\n  " + "\n  ".join(lines[:20]))


def _key(location: tuple[int | str, ...]) -> tuple[str, ...]:
    """Without the forms of unions. The second part may be any name that the user chose."""
    head, rest = list(map(str, location[:2])), list(map(str, location[2:]))
    if head[:1] == ["covariates"] and rest and rest[0] in KINDS:
        del rest[0]
    return (*head, *(part for part in rest if not _FORM.fullmatch(part)))


def _plain(message: str) -> str:
    for pydantics, ours in _WORDING.items():
        message = re.sub(pydantics, ours, message)
    return message
