"""The Matérn correlation function (Rasmussen & Williams 2006, equation 4.14).

ρ(s) = 2^(1−ν) / Γ(ν) · s^ν · K_ν(s), at s = √(2ν) · distance / length scale.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

#: For half-integer ν, ρ(s) = (1 + a·s + b·s²)·exp(−s) with these (a, b).
CLOSED_FORMS = {0.5: (0.0, 0.0), 1.5: (1.0, 0.0), 2.5: (1.0, 1 / 3)}

# A table has a cubic in s² for each 64th of an octave, which the bits of s² give without a logarithm.
LEAST_SQUARE, MOST_SQUARE, _SPARE_BITS = 2.0**-80, 2.0**12, 46
_FIRST, _LAST = (
    int(np.float64(end).view(np.int64)) >> _SPARE_BITS for end in (LEAST_SQUARE, MOST_SQUARE)
)
_TOUCHING = 1e-6


def matern(s: np.ndarray, nu: float) -> np.ndarray:
    """ρ(s), for s ≥ 0 of any shape.

    >>> matern(np.array([0.0, 1.0]), 0.5).round(4)
    array([1.    , 0.3679])
    """
    if nu not in CLOSED_FORMS:
        return look_up(_squared(s), tables(nu)[0])
    a, b = CLOSED_FORMS[nu]
    value = np.exp(-s)
    if a:
        value *= 1 + s * (a + b * s) if b else 1 + s
    return value


def matern_decay(s: np.ndarray, value: np.ndarray, nu: float) -> np.ndarray:
    """−ρ′(s) / s, given ``value`` = ρ(s); or any multiple of both.

    For ν ≤ 1 it is infinite at s = 0. It is only ever multiplied by s², so it is kept finite.
    """
    if nu == 1.5:
        return value / (1 + s)
    if nu == 2.5:
        return value * (1 + s) / (3 + s * (3 + s))
    s = np.maximum(s, _TOUCHING)
    return value / s if nu == 0.5 else value * look_up(_squared(s), tables(nu)[1])


def _squared(s: np.ndarray) -> np.ndarray:
    return np.clip(s * s, LEAST_SQUARE, MOST_SQUARE)


@lru_cache(maxsize=8)
def tables(nu: float) -> tuple[np.ndarray, np.ndarray]:
    """ρ and −ρ′/(sρ) for ``look_up``, each (pieces, 4). A Bessel function costs fifty look-ups."""
    from scipy.special import gammaln, kve

    edges = (np.arange(_FIRST, _LAST + 2, dtype=np.int64) << _SPARE_BITS).view(float)
    nodes = (1 + np.polynomial.chebyshev.chebpts1(4)) / 2
    s = np.sqrt(edges[:-1, None] + np.outer(np.diff(edges), nodes))
    with np.errstate(all="ignore"):
        bessel = kve(nu, s)
        value = np.exp((1 - nu) * np.log(2) - gammaln(nu) + nu * np.log(s) + np.log(bessel) - s)
        decay = kve(nu - 1, s) / (s * bessel)
    # K_ν overflows only for large ν at tiny s, where both have reached their limits.
    limit = ~np.isfinite(bessel)
    if limit.any():
        value[limit], decay[limit] = 1.0, 0.5 / (nu - 1)
    value, decay = np.array([value, decay]) @ np.linalg.inv(np.vander(nodes, increasing=True)).T
    value[0], value[-1] = (1, 0, 0, 0), 0
    return value, decay


@register_jitable
def look_up(square: Any, table: np.ndarray) -> Any:
    """A table's value at an s² within its range: at an array, or in compiled code at one number."""
    bits = np.float64(square).view(np.int64)
    i, t = (bits >> _SPARE_BITS) - _FIRST, (bits & (1 << _SPARE_BITS) - 1) * 0.5**_SPARE_BITS
    return table[i, 0] + t * (table[i, 1] + t * (table[i, 2] + t * table[i, 3]))
