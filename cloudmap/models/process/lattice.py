"""Points on a lattice, whose products with a cell can be taken in 16-bit integers.

Rounding the points after their weights were solved would add up the errors of thousands of them. So
they are moved first, and the process is conditioned on the moved points. Rounding a cell only shifts
it, by about 1 part in 100,000 of a feature's range.
"""

import numpy as np

from cloudmap.models.process.kernel import Term

LARGEST = 2**15 - 1
#: Integers reach this many times as far as the points do. A cell beyond goes through float32.
REACH = 1.5


def usual_values(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(features,) each one's median, and whether most points have just that, as an indicator does."""
    some = np.sort(points[:: -(-len(points) // 256)], axis=0)
    usual = some[len(some) // 2]
    return usual, (some == usual).mean(axis=0) > 0.75


def lattice_steps(term: Term, points: np.ndarray) -> np.ndarray:
    """(features,) as fine as 32-bit sums allow. 0 leaves a feature off the lattice."""
    steps = np.zeros(points.shape[1])
    own = np.flatnonzero((term.rates > 0) & ~usual_values(points)[1])
    if len(own):
        sizes = np.abs(points[:, own]) * term.rates[own]
        ranges = sizes.max(axis=0)
        typical = np.sqrt(np.mean(ranges**2))
        # The few strongest features would cause most of the error.
        mild = ranges <= 1.5 * typical
        own, ranges = own[mild], np.maximum(ranges[mild], typical / 2)
        # A step shrinks as its feature's range grows, so that every feature of a cell fills 16 bits.
        counts = sizes[:, mild] * ranges
        unit = max(counts.max() / LARGEST, counts.sum(axis=1).max() / (2 * LARGEST - len(own)))
        steps[own] = unit / ranges / term.rates[own]
    return steps


def snap(points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The nearest points of the lattice."""
    moved, own = points.copy(), np.flatnonzero(steps)
    moved[:, own] = np.rint(points[:, own] / steps[own]) * steps[own]
    return moved


def as_integers(points: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """For points (m, k) on a lattice: whole numbers (m, k), gains (k,) and a unit.

    A cell's product with a point is unit · Σ (gains ∘ cell) ∘ whole.
    """
    unit = REACH * np.abs(points * steps).max() / LARGEST
    return np.rint(points / steps), steps / unit, unit
