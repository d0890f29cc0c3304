"""The text of a draft: TOML tables whose keys carry comments."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cloudmap.job.job import file_name

GUESS, EDIT = "GUESS", "EDIT"
UNKNOWN = "?"
"""Stands where a value must be filled in. As a CRS or a column it is an error that names its key."""


@dataclass(frozen=True)
class Key:
    """``guess`` says why the value was chosen, and ``edit`` what the user must put in its place.

    A key that is not ``active`` is only offered, as a comment. ``above`` are comment lines before it.
    """

    name: str
    value: object
    guess: str = ""
    edit: str = ""
    hint: str = ""
    active: bool = True
    above: Sequence[str] = ()

    @property
    def comment(self) -> str:
        if self.edit:
            return f"{EDIT}: {self.edit}"
        return f"{GUESS}: {self.guess}" if self.guess else self.hint


@dataclass(frozen=True)
class Block:
    """A table of the job file, such as "covariates.dem"; with no title, the keys at its top."""

    title: str
    keys: Sequence[Key]
    active: bool = True
    above: Sequence[str] = ()

    @property
    def text(self) -> str:
        lines = [
            *map(_comment, self.above),
            *([self._line(f"[{self.heading}]")] if self.title else []),
        ]
        for key in self.keys:
            lines += map(_comment, key.above)
            line = self._line(f"{key.name} = {toml(key.value)}", key.active)
            lines.append(f"{line:<28}  {_comment(key.comment)}" if key.comment else line)
        return "\n".join(lines)

    @property
    def heading(self) -> str:
        return ".".join(map(_key, self.title.split(".")))

    def _line(self, text: str, active: bool = True) -> str:
        return text if self.active and active else f"# {text}"


def toml(value: object) -> str:
    r"""
    >>> print(toml({"0-5": 'a"b', "deep end": [1.0, 2.5]}))
    { 0-5 = "a\"b", "deep end" = [1, 2.5] }
    """
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(str(k))} = {toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    if isinstance(value, float):
        return f"{value:.12g}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def _comment(text: str) -> str:
    # A line break in a column's name would otherwise end the comment.
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)


def new_name(wish: str, taken: Collection[str]) -> str:
    """A name for a property or a covariate that no other has.

    >>> new_name("pH (CaCl2)", []), new_name("DEM", ["dem"])
    ('ph_cacl2', 'dem_2')
    """
    stem = re.sub("_+", "_", file_name(wish).casefold()).strip("_")[:50] or "unnamed"
    names = (f"{stem}_{count}" if count > 1 else stem for count in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def absolute(name: str) -> str:
    return name if "://" in name else os.path.abspath(os.path.expanduser(name))


def from_folder(href: str, folder: str) -> str:
    """A path as a job file in that folder gives it: relative, unless it lies far away."""
    if "://" in href or os.path.splitdrive(href)[0] != os.path.splitdrive(folder)[0]:
        return href
    relative = os.path.relpath(href, folder)
    return (href if relative.split(os.sep).count("..") > 2 else relative).replace(os.sep, "/")
