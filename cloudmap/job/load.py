"""Read a job file, apply settings from the command line, and explain its faults."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from cloudmap.errors import InputError
from cloudmap.job.covariates import KINDS
from cloudmap.job.section import Typed
from cloudmap.sources import files

MOST_BYTES = 4 << 20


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
    lines: dict[str, str] = {}
    for fault in error.errors():
        path = [str(part) for part in fault["loc"]]
        if path[:1] == ["covariates"] and len(path) > 2 and path[2] in KINDS:
            del path[2]
        # The members of a union each add their type to the path.
        key = ".".join(
            part for part in path if "[" not in part and part not in ("str", "int", "float")
        )
        if fault["type"] == "missing":
            message = "this is required. Add it."
        else:
            message = (
                fault["msg"].removeprefix("Value error, ").replace("Input should", "this should")
            )
            message = message.replace("a valid tuple", "a list").replace(
                "a valid dictionary", "a table"
            )
        lines.setdefault(key, f"{key}: {message}" if key else message)
    if len(lines) == 1:
        return InputError(f"{href}: {lines.popitem()[1]}")
    return InputError(
        f"{href} has {len(lines)} faults:\n  " + "\n  ".join(list(lines.values())[:20])
    )
