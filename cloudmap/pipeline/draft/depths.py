"""Where a table keeps its depths: in two columns, as "0-5" in one, or in a column for each depth."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cloudmap.pipeline.draft.columns import Columns, has_word
from cloudmap.pipeline.draft.lines import Key
from cloudmap.samples.intervals import DEEPEST, HIGHEST, parse_depth
from cloudmap.samples.layout import Depth
from cloudmap.samples.measurements import is_fill
from cloudmap.samples.numbers import MISSING, readings
from cloudmap.samples.table import fold

STANDARD = (
    Depth(0, 5),
    Depth(5, 15),
    Depth(15, 30),
    Depth(30, 60),
    Depth(60, 100),
    Depth(100, 200),
)
"""GlobalSoilMap's. A first map takes the top three."""

_TOP = r"top|upper|from|min|start|oben|von|uhd\w*|hzdept|(top|upper|u)dep(th)?|depth(top|from|min)"
_BOTTOM = (
    r"bot(tom)?|base|lower|to|max|end|unten|bis|lhd\w*|hzdepb|(bot|bottom|lower|l)dep(th)?"
    r"|depth(bot|bottom|to|max)"
)
_DEPTH = r"depths?|interval|layer|tiefe|prof\w*|cm"
_WIDE = re.compile(r"(.*?[^\W_].*?)[\s_.(]+(\d+(?:\.\d+)?[-_–]\d+(?:\.\d+)?)[\s_]?(?:cm)?\)?", re.I)


@dataclass(frozen=True)
class Depths:
    """``wide`` has, for each stem such as "sand", its column at each depth. ``used`` hold no property.

    ``codes`` are the numbers in those that stand for a missing depth.
    """

    keys: tuple[Key, ...] = ()
    used: tuple[str, ...] = ()
    wide: dict[str, dict[Depth, str]] = field(default_factory=dict)
    codes: frozenset[float] = frozenset()


def find_depths(columns: Columns) -> Depths:
    pairs = _pairs(columns)
    fixed = {pair: found[0] for pair, found in pairs.items() if len(found) == 1}
    if len(fixed) > 1 and (wide := _by_suffix(columns, fixed)):
        return Depths(used=tuple(name for pair in pairs for name in pair), wide=wide)
    for (top, bottom), found in pairs.items():
        keys = (
            Key("top", top, guess="by its name; in centimetres"),
            Key("bottom", bottom, guess="by its name"),
        )
        return Depths(
            (*keys, _to_map(found)), (top, bottom), codes=_codes(_rows(columns, top, bottom))
        )
    for name in columns.names:
        if has_word(name, _DEPTH) and (found := _intervals(columns, name)):
            key = Key("interval", name, guess='it holds depths like "0-5"')
            codes = frozenset(_label_codes(columns, name).values())
            return Depths((key, _to_map(found)), (name,), codes=codes)
    return Depths(wide=_by_name(columns))


def _pairs(columns: Columns) -> dict[tuple[str, str], list[Depth]]:
    """Neighbouring columns named like a top and a bottom, and the intervals that they hold."""
    pairs = {}
    bottoms = columns.named(_BOTTOM)
    for top, bottom in itertools.product(columns.named(_TOP), bottoms):
        # Otherwise min_temp and max_temp would pass for depths.
        vague = has_word(top, "min|start") and not has_word(top, _DEPTH)
        if (
            vague
            or abs(columns.names.index(top) - columns.names.index(bottom)) > 2
            or top == bottom
        ):
            continue
        values = _rows(columns, top, bottom)
        absent = np.isnan(values) | np.isin(values, list(_codes(values)))
        values = values[~absent.any(axis=1)].round(3)
        if len(values) and np.mean(values[:, 0] < values[:, 1]) > 0.8:
            pairs[top, bottom] = [Depth(*own) for own in np.unique(values, axis=0).tolist()]
    return pairs


def _rows(columns: Columns, top: str, bottom: str) -> NDArray[np.float64]:
    return np.column_stack([np.asarray(columns.numbers(name)) for name in (top, bottom)])


def _codes(rows: NDArray[np.float64]) -> frozenset[float]:
    """The fill codes among (row, 2) tops and bottoms. Litter may start at -9, and rock end at 999."""
    thin = (rows[:, :1] >= rows[:, 1:]) & (rows < 0)
    values = rows[thin | (rows <= HIGHEST) | (rows > DEEPEST)]
    return frozenset(values[is_fill(values)].tolist())


def _label_codes(columns: Columns, name: str) -> dict[str, float]:
    """The labels that are a fill code in place of an interval."""
    numbers = ((own, n) for own in set(columns.table.labels(name)) for n in readings(own).values())
    return {label: n for label, n in numbers if is_fill(np.array([n]))[0]}


def _intervals(columns: Columns, name: str) -> list[Depth]:
    labels = set(columns.table.labels(name)) - set(_label_codes(columns, name))
    found = [parse_depth(label) for label in labels if fold(label) not in MISSING]
    depths = sorted({depth for depth in found if depth})
    return depths if len(depths) > found.count(None) or None not in found else []


def _to_map(found: list[Depth]) -> Key:
    found = [own for own in found if own.top < own.bottom]
    deepest = max((own.bottom for own in found), default=0)
    if 0 < deepest <= 3:
        why = "the table's depths look like metres, and are taken as they are. Centimetres are expected"
        return Key("depths", [[top / 100, bottom / 100] for top, bottom in STANDARD[:3]], guess=why)
    if 0 < len(found) <= 6 and all(a.bottom <= b.top for a, b in itertools.pairwise(found)):
        return Key("depths", found, guess="the table's own")
    standard = [own for own in STANDARD[:3] if own.bottom <= max(deepest, 5)]
    return Key("depths", standard, guess=f"standard depths; the samples reach {deepest:g} cm")


def _by_suffix(
    columns: Columns, fixed: dict[tuple[str, str], Depth]
) -> dict[str, dict[Depth, str]]:
    """Such as SAND_A, where TOP_A and BOTTOM_A are the same in every row."""
    wide: dict[str, dict[Depth, str]] = defaultdict(dict)
    for (top, bottom), depth in fixed.items():
        ending = re.search(r"[\W_][^\W_]+$|\d+$", top)
        if ending and bottom.endswith(ending[0]):
            for name in columns.names:
                if name.endswith(ending[0]) and name not in (top, bottom):
                    wide[name.removesuffix(ending[0])][depth] = name
    return {stem: own for stem, own in wide.items() if len(own) > 1}


def _by_name(columns: Columns) -> dict[str, dict[Depth, str]]:
    """Such as sand_0-5 or "sand (0_5 cm)"."""
    wide: dict[str, dict[Depth, str]] = defaultdict(dict)
    for name in columns.names:
        match = _WIDE.fullmatch(name)
        # A span of years is no depth.
        if match and (depth := parse_depth(match[2])) and depth.top < depth.bottom <= 1000:
            wide[match[1]][depth] = name
    return {stem: own for stem, own in wide.items() if len(own) > 1}
