"""Texture as a composition: parts in percent that sum to 100, and their log-ratio coordinates.

Parts run along the first axis, as in ``np.stack([sand, silt, clay])``. There may be any number from
two. A sample with a missing part is missing in every part.
"""

import numpy as np

TOTAL = 100.0
TOLERANCE = 10.0
LARGEST_ZERO = 0.5


def close(parts: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
    """Scale each sample's parts to sum to 100.

    A sample with a negative part, or a sum more than ``tolerance`` from 100, is not a texture with
    rounding errors, and becomes NaN.

    >>> close(np.array([[48, 50], [24, 30], [24, 2]])).T
    array([[50., 25., 25.],
           [nan, nan, nan]])
    """
    sums = parts.sum(axis=0)
    sound = (np.abs(sums - TOTAL) <= tolerance + 1e-9) & (sums > 0) & (parts >= 0).all(axis=0)
    return parts * TOTAL / np.where(sound, sums, np.nan)


def replace_zeros(parts: np.ndarray) -> np.ndarray:
    """Give the zeros of closed (parts, n) samples a small value, so that they have a logarithm.

    As under a detection limit, it is half that part's least positive value, and at most 0.5. The
    other parts shrink in proportion, which keeps their ratios (Martín-Fernández et al. 2003).
    """
    least = parts.min(axis=1, keepdims=True, where=parts > 0, initial=2 * LARGEST_ZERO)
    added = (parts == 0) * least / 2
    return parts * (1 - added.sum(axis=0) / TOTAL) + added


def _basis(parts: int) -> np.ndarray:
    """(parts − 1, parts) orthonormal contrasts: each part against all those before it."""
    before = np.arange(1, parts)[:, None]
    contrasts = np.tri(parts - 1, parts) - before * np.eye(parts - 1, parts, 1)
    return contrasts / np.sqrt(before * (before + 1))


def to_ilr(parts: np.ndarray) -> np.ndarray:
    """Isometric log-ratios of positive parts (Egozcue et al. 2003), one fewer than the parts.

    zⱼ = √(j/(j + 1)) · ln(geometric mean of parts 1 to j / part j + 1).

    >>> to_ilr(np.array([50, 30, 20])).round(5)
    array([0.36121, 0.5396 ])
    """
    return np.tensordot(_basis(len(parts)), np.log(parts), 1)


def from_ilr(coordinates: np.ndarray) -> np.ndarray:
    """The parts, summing to 100, that have these log-ratios."""
    parts = np.tensordot(_basis(len(coordinates) + 1).T, coordinates, 1)
    parts -= parts.max(axis=0)
    np.exp(parts, out=parts)
    parts *= TOTAL / parts.sum(axis=0)
    return parts
