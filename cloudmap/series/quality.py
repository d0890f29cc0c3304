"""Which observations a quality layer lets through, by whole codes or by fields of bits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError

_BITS = 24
"""Codes travel as float32, which holds this many bits."""


@dataclass(frozen=True)
class BitField:
    """Bits ``first`` to ``last``, counted from the lowest as 0, must spell one of ``keep``."""

    first: int
    last: int
    keep: tuple[int, ...]

    @classmethod
    def parse(cls, bits: str | int, keep: Sequence[int]) -> "BitField":
        """From one bit's number, or a range such as "0-1"."""
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", str(bits))
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not first <= last < _BITS:
            raise InputError(
                f'{bits!r} does not name bits. Write one, "10", or a range, "0-1", below {_BITS}.'
            )
        largest = 2 ** (last - first + 1) - 1
        if not keep or not all(0 <= value <= largest for value in keep):
            raise InputError(f"Bits {bits} hold 0 to {largest}: list which of those to keep.")
        return cls(first, last, tuple(keep))

    def passes(self, codes: NDArray[np.int32]) -> NDArray[np.bool_]:
        return _among((codes >> self.first) & (2 ** (self.last - self.first + 1) - 1), self.keep)


@dataclass(frozen=True)
class Quality:
    """A code passes if it is in ``keep`` (when given), not in ``drop``, and right in every field.

    >>> Quality.of(bits={"0-1": [0, 1], "3": [0]}).passes(np.array([0, 1, 2, 9, np.nan]))
    array([ True,  True, False, False, False])
    """

    keep: tuple[int, ...] = ()
    drop: tuple[int, ...] = ()
    fields: tuple[BitField, ...] = ()

    @classmethod
    def of(
        cls,
        keep: Sequence[int] = (),
        drop: Sequence[int] = (),
        bits: Mapping[str, Sequence[int]] | None = None,
    ) -> "Quality":
        keep, drop = _listed(keep), _listed(drop)
        if not (keep or drop or bits):
            raise InputError(
                "The quality mask does not say which codes are good. "
                'Give keep = [0, 1], drop = [3] or bits = { "0-1" = [0] }.'
            )
        fields = tuple(BitField.parse(name, _listed(own)) for name, own in (bits or {}).items())
        return cls(keep, drop, fields)

    def passes(self, codes: NDArray) -> NDArray[np.bool_]:
        """An observation of unknown quality, NaN, does not pass."""
        good = _among(codes, self.keep) if self.keep else ~np.isnan(codes)
        if self.drop:
            good &= ~_among(codes, self.drop)
        if self.fields:
            with np.errstate(invalid="ignore"):
                whole = codes.astype(np.int32)
            for field in self.fields:
                good &= field.passes(whole)
        return good

    def apply(self, values: NDArray, codes: NDArray) -> NDArray:
        return only(values, self.passes(codes))


def only(values: NDArray, kept: NDArray[np.bool_]) -> NDArray:
    """The values that are kept, and NaN for the others."""
    # Multiplying by 1 or NaN has no branch to mispredict along the edges of clouds.
    with np.errstate(invalid="ignore"):
        return values * np.divide(kept, kept, dtype=np.float32)


def _listed(codes: Sequence[int]) -> tuple[int, ...]:
    """As in a job file, one code may stand for a list."""
    return tuple(np.ravel(codes).tolist())


def _among(codes: NDArray, listed: tuple[int, ...]) -> NDArray[np.bool_]:
    # For a handful of codes this is many times faster than np.isin.
    found = codes == listed[0]
    for code in listed[1:]:
        found |= codes == code
    return found
