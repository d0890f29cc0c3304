"""The Matérn correlation function (Rasmussen & Williams 2006, equation 4.14).

ρ(s) = 2^(1−ν) / Γ(ν) · s^ν · K_ν(s), at s = √(2ν) · distance / length scale.
"""

from functools import lru_cache

import numpy as np

#: For half-integer ν, ρ(s) = (1 + a·s + b·s²)·exp(−s) with these (a, b).
CLOSED_FORMS = {0.5: (0.0, 0.0), 1.5: (1.0, 0.0), 2.5: (1.0, 1 / 3)}

_LOG_S = np.linspace(-28.0, 6.0, 2**16)
_TOUCHING = 1e-6


def matern(s: np.ndarray, nu: float) -> np.ndarray:
    """ρ(s), for s ≥ 0 of any shape.

    >>> matern(np.array([0.0, 1.0]), 0.5).round(4)
    array([1.    , 0.3679])
    """
    if nu not in CLOSED_FORMS:
        return _look_up(s, _tables(nu)[0])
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
    return value / s if nu == 0.5 else value * _look_up(s, _tables(nu)[1])


@lru_cache(maxsize=8)
def _tables(nu: float) -> tuple[np.ndarray, np.ndarray]:
    """ρ and −ρ′/(sρ) at even steps of log s. A Bessel function costs fifty look-ups."""
    from scipy.special import gammaln, kve

    s = np.exp(_LOG_S)
    with np.errstate(all="ignore"):
        bessel = kve(nu, s)
        value = np.exp((1 - nu) * np.log(2) - gammaln(nu) + nu * _LOG_S + np.log(bessel) - s)
        decay = kve(nu - 1, s) / (s * bessel)
    # K_ν overflows only for large ν at tiny s, where both have reached their limits.
    limit = ~np.isfinite(bessel)
    if limit.any():
        value[limit], decay[limit] = 1.0, 0.5 / (nu - 1)
    value[0] = 1.0
    return value, decay


def _look_up(s: np.ndarray, table: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        place = np.clip(np.log(s), _LOG_S[0], _LOG_S[-1]) - _LOG_S[0]
    place *= (len(_LOG_S) - 1) / (_LOG_S[-1] - _LOG_S[0])
    left = np.minimum(place.astype(np.intp), len(table) - 2)
    return table[left] + (place - left) * np.diff(table)[left]
