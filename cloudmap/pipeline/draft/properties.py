"""Which columns are soil properties, and what to call them."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest
from cloudmap.pipeline.draft.columns import Columns, words
from cloudmap.pipeline.draft.depths import Depths
from cloudmap.pipeline.draft.lines import Block, Key, new_name
from cloudmap.samples.layout import Depth
from cloudmap.samples.measurements import Measurand, is_fill, read_measurements
from cloudmap.samples.numbers import Numbers
from cloudmap.samples.table import fold

MOST_OFFERED = 8

# A name for the job, and how its columns start. The first that a table has is the first map.
_KNOWN = {
    "ph": r"ph|phi\w+|ph(h|water|kcl|cacl)",
    "soc": r"soc|oc|toc|corg|c org|org c|orc\w+|(soil )?organic carbon|carbon",
    "om": r"om|som|humus|organic matter",
    "clay": r"clay|cly\w*",
    "sand": r"sand|snd\w*",
    "silt": r"silt|slt\w*",
    "nitrogen": r"nitrogen|tn|ntot|n tot|total n",
    "cec": r"cec\w*",
    "bulk_density": r"bd|bld\w*|bulk density",
    "caco3": r"caco|carbonates?",
    "phosphorus": r"phosphorus",
    "potassium": r"potassium",
    **{metal: metal for metal in ("zinc", "copper", "lead", "cadmium")},
}
_UNITS = {
    "g/kg": r"g[\W_]?(per)?[\W_]?kg",
    "mg/kg": r"mg[\W_]?(per)?[\W_]?kg|ppm",
    "%": r"%|pct|percent|perc",
    "cmol/kg": r"cmol\w?[\W_]*kg",
    "g/cm3": r"g[\W_]?cm[3³]",
}


@dataclass(frozen=True)
class Candidate:
    """A column, or a stem with a column for each depth. ``known`` is its usual name, if it has one."""

    stem: str
    columns: str | dict[Depth, str]
    known: str

    @property
    def names(self) -> list[str]:
        return [self.columns] if isinstance(self.columns, str) else list(self.columns.values())


def find_properties(
    columns: Columns, depths: Depths, used: Sequence[str], wanted: Sequence[str]
) -> tuple[list[Block], list[float]]:
    """The tables of the ``wanted`` properties, or else of a likely one, then others as comments.

    Also returns the codes in them and in the depths that seem to stand for missing values.
    """
    candidates = _candidates(columns, depths, used)
    chosen = [_named(name, candidates, columns) for name in wanted]
    others = [own for own in candidates if own.stem not in {c.stem for _, c in chosen}]
    readable = (own for own in others if _values(columns, own) is not None)
    offered = list(itertools.islice(readable, MOST_OFFERED))
    if not wanted:
        if not offered:
            raise InputError(
                f"{columns.table.address} has no column of numbers to map. Name one with --property."
            )
        chosen = [("", offered.pop(0))]
    blocks, taken, codes = [], list[str](), set(depths.codes)
    for position, (name, own) in enumerate([*chosen, *(("", own) for own in offered)]):
        taken.append(
            new_name(name or (own.stem if own.known in taken else own.known) or own.stem, taken)
        )
        active = position < len(chosen)
        keys = _keys(own, _values(columns, own), active, asked=bool(wanted))
        above = ["To map another, take the # off its lines."] if position == len(chosen) else []
        blocks.append(Block(f"properties.{taken[-1]}", list(keys), active, above))
        codes |= _codes(columns, own)
    return blocks, sorted(codes)


def _candidates(columns: Columns, depths: Depths, used: Sequence[str]) -> list[Candidate]:
    spread = {name for own in depths.wide.values() for name in own.values()}
    single = {name: name for name in columns.names if name not in {*used, *depths.used, *spread}}
    found = [Candidate(stem, own, _known(stem)) for stem, own in (depths.wide | single).items()]
    order = [*_KNOWN, ""]
    return sorted(found, key=lambda own: (isinstance(own.columns, str), order.index(own.known)))


def _known(stem: str) -> str:
    spelt = " ".join(words(stem))
    return next((name for name, own in _KNOWN.items() if re.match(rf"({own})\b", spelt)), "")


def _named(option: str, candidates: list[Candidate], columns: Columns) -> tuple[str, Candidate]:
    """From COLUMN or NAME=COLUMN, where COLUMN may be a stem or a usual name such as "ph"."""
    name, _, column = ("", "", option) if columns.table.matches(option) else option.rpartition("=")
    found = [own for own in candidates if fold(own.stem) == fold(column)]
    found = found or [
        Candidate(column, column, _known(column)) for _ in columns.table.matches(column)
    ]
    found = found or [own for own in candidates if own.known == fold(column)]
    if not found:
        known = [own.stem for own in candidates]
        raise InputError(
            f"{columns.table.address} has no column {column!r}. {suggest(column, known)}"
        )
    return name or column, found[0]


def _codes(columns: Columns, own: Candidate) -> set[float]:
    """Negative fill codes, in columns that are otherwise never negative."""
    codes = set()
    for values in (v for name in own.names if (v := columns.numbers(name)) is not None):
        if is_fill(negative := values[values < 0]).all():
            codes.update(negative.tolist())
    return codes


def _values(columns: Columns, own: Candidate) -> NDArray[np.float64] | None:
    """The values that a run would read, or None if it would refuse them or they are no property."""
    numbers = Numbers(columns.table, missing=tuple(_codes(columns, own)))
    try:
        found = [read_measurements(numbers, name, Measurand()).values for name in own.names]
    except InputError:
        return None
    values = np.concatenate(found)
    values = values[~np.isnan(values)]
    counter = not own.known and re.search(r"(id|\bno|\bnr|fold|year)$", " ".join(words(own.stem)))
    return values if len(np.unique(values)) >= 5 and not counter else None


def _keys(own: Candidate, values: NDArray | None, active: bool, asked: bool) -> Iterator[Key]:
    if isinstance(own.columns, str):
        key = Key("column", own.columns)
    else:
        wide = {depth.label.removesuffix("cm"): name for depth, name in own.columns.items()}
        key = Key("columns", wide, guess="one column for each depth")
    why = "by its name" if own.known else "the first column of numbers"
    yield replace(key, guess=key.guess or why) if active and not asked else key
    for unit, pattern in _UNITS.items():
        if re.search(rf"(?<![a-z])({pattern})(?![a-z])", own.stem, re.IGNORECASE):
            yield Key("unit", unit, guess="from the column's name")
            break
    else:
        if active and own.known != "ph":
            yield Key("unit", "", hint="for the maps and the report")
    if values is not None and values.min() >= 0:
        if own.known == "ph" and values.max() <= 14:
            yield Key("bounds", [0, 14], guess="the range of pH")
        elif own.known in ("sand", "silt", "clay") and 1 < values.max() <= 100:
            yield Key("bounds", [0, 100], guess="it looks like a percentage")
