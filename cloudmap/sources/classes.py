"""Legends, and the regrouping of class codes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest
from cloudmap.sources.decode import LARGEST_CODE
from cloudmap.sources.nomenclature import CORINE, CORINE_NODATA, WORLDCOVER

Legend = tuple[tuple[int, str], ...]
Unlisted = Literal["error", "missing", "keep"]

_CORINE_LEVELS = {f"corine-{level}": level for level in (1, 2, 3)}
_CORINE_CLASSES = [code for code in CORINE if code > 100]


def legend(labels: str | Mapping[int, str]) -> Legend:
    """Codes and their labels, from a mapping or by name: "corine" or "worldcover"."""
    if isinstance(labels, str):
        by_order = {place: CORINE[code] for place, code in enumerate(_CORINE_CLASSES, 1)}
        corine = by_order | {code: CORINE[code] for code in _CORINE_CLASSES}
        known = {"corine": corine, "worldcover": WORLDCOVER}
        if labels not in known:
            raise InputError(f"{labels!r} is not a known legend. {suggest(labels, known)}")
        labels = known[labels]
    return tuple(sorted(labels.items()))


@dataclass(frozen=True)
class Reclassification:
    """Pairs of an old code and a new one, None for missing, sorted by the old."""

    pairs: tuple[tuple[int, int | None], ...]
    legend: Legend
    unlisted: Unlisted = "error"

    @classmethod
    def of(
        cls, groups: str | Mapping[str, Sequence[int]], unlisted: Unlisted = "error"
    ) -> "Reclassification":
        """From "corine-1", "corine-2" or "corine-3", or from each new class's old codes.

        New classes that are named by whole numbers get those as codes; otherwise they count from 1.

        >>> Reclassification.of({"forest": [10], "open": [30, 20]}).pairs
        ((10, 1), (20, 2), (30, 2))
        """
        if isinstance(groups, str):
            return cls._corine(groups, unlisted)
        numbered = all(str(name).removeprefix("-").isdecimal() for name in groups)
        codes = {name: int(name) if numbered else i for i, name in enumerate(groups, 1)}
        members = {name: np.unique(olds).tolist() for name, olds in groups.items()}
        pairs = sorted((old, codes[name]) for name, olds in members.items() for old in olds)
        _require_sound(pairs)
        if unlisted == "keep" and not numbered:
            raise InputError(
                "Codes that are kept could collide with the new classes. Name each new class by "
                "its code, as in reclassify = { 100 = [1, 2] }, and label them with legend."
            )
        labels = () if numbered else tuple((code, name) for name, code in codes.items())
        return cls(tuple(pairs), labels, unlisted)

    @classmethod
    def _corine(cls, name: str, unlisted: Unlisted) -> "Reclassification":
        """Official rasters number the classes 1 to 44, and others hold 111 to 523. Both work."""
        if name not in _CORINE_LEVELS:
            raise InputError(f"{name!r} is not a known grouping. {suggest(name, _CORINE_LEVELS)}")
        pairs: dict[int, int | None] = dict.fromkeys(CORINE_NODATA)
        for place, code in enumerate(_CORINE_CLASSES, 1):
            pairs[place] = pairs[code] = code // 10 ** (3 - _CORINE_LEVELS[name])
        labels = {new: CORINE[new] for new in pairs.values() if new}
        return cls(tuple(sorted(pairs.items())), legend(labels), unlisted)

    def labelled(self, given: Legend) -> Legend:
        """The labels of the new codes. A ``given`` legend that describes the source is passed over.

        Named classes keep their names. CORINE's can be relabelled by a table of their own codes.
        """
        if not self.legend:
            return given
        own = dict(self.legend)
        official = own.items() <= CORINE.items()
        return given if given and official and dict(given).keys() <= own.keys() else self.legend

    def apply(self, codes: NDArray, subject: str) -> NDArray[np.float32]:
        """The new codes. NaN stays NaN."""
        old, new = np.array(self.pairs, np.float32).T
        place = np.searchsorted(old[:-1], codes)
        listed = old[place] == codes
        if (
            self.unlisted == "error"
            and (strays := np.unique(codes[~listed & (codes == codes)])).size
        ):
            shown = ", ".join(f"{code:.0f}" for code in strays[:10])
            raise InputError(
                f"{subject} holds the codes {shown}, which reclassify does not list. Add them to a "
                'class, declare them as nodata, or set unlisted = "missing" or "keep".'
            )
        rest = codes if self.unlisted == "keep" else np.float32(np.nan)
        return np.where(listed, new[place], rest).astype(np.float32, copy=False)


def _require_sound(pairs: list[tuple[int, int]]) -> None:
    olds = [old for old, _ in pairs]
    if not pairs or np.abs(pairs).max() > LARGEST_CODE:
        raise InputError(
            f"reclassify must list codes up to {LARGEST_CODE:,}, as in {{ forest = [311, 312] }}."
        )
    if twice := [old for old, following in itertools.pairwise(olds) if old == following]:
        raise InputError(f"reclassify puts code {twice[0]} in two classes. Keep it in one.")
