"""A basis and its kernel as the plain arrays that the compiled sweep reads."""

import math
from typing import NamedTuple

import numpy as np

from cloudmap.models.process.kernel import Kernel, Term, lift_right
from cloudmap.models.process.matern import CLOSED_FORMS
from cloudmap.models.process.panels import ROWS, in_blocks

#: Squared distances below this many roundings of a cell's squared norm are recomputed.
_CLOSE = 8000


class Packed(NamedTuple):
    """Term t has the lines from ``starts[t]`` to ``starts[t + 1]``.

    Those are its stretched features and two more. In the plane, they hold what rounding lost of x and
    y, which keeps short distances exact on a continent. Otherwise they are those of ``lift_right``.

    Attributes:
        points: (m, features) as given, with the last repeated to fill its block.
        columns, rates: (lines,) the feature behind each line, and its factor.
        blocks: (blocks, lines, ROWS).
        weights: (sums, m).
        forms: (terms, 3) c₀, c₁, c₂ of the covariance (c₀ + c₁·s + c₂·s²)·exp(−s).
        close: the share of a cell's squared norm below which a squared distance is recomputed.
        series: the exponential's, as long as the blocks' type needs.
    """

    points: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    rates: np.ndarray
    blocks: np.ndarray
    weights: np.ndarray
    forms: np.ndarray
    close: float
    series: tuple


def pack(kernel: Kernel, points: np.ndarray, weights: np.ndarray, dtype: np.dtype) -> Packed:
    """For a kernel whose terms all have closed forms."""
    spare = -len(points) % ROWS
    points = np.ascontiguousarray(np.pad(points, [(0, spare), (0, 0)], "edge"), float)
    columns, rates, lines = zip(
        *(_lines(term, points, dtype) for term in kernel.terms), strict=True
    )
    forms = [np.multiply(term.variance, (1, *CLOSED_FORMS[term.nu])) for term in kernel.terms]
    series = [1 / math.factorial(k) for k in range(7 if dtype == np.float32 else 12, -1, -1)]
    return Packed(
        points,
        np.cumsum([0, *map(len, columns)]),
        np.concatenate(columns),
        np.concatenate(rates),
        in_blocks(np.hstack(lines)),
        np.pad(weights, [(0, 0), (0, spare)]).astype(dtype, order="C"),
        np.array(forms, dtype),
        _CLOSE * float(np.finfo(dtype).eps),
        tuple(map(dtype.type, series)),
    )


def _lines(term: Term, points: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    stretched, spare = term.stretch(points), max(2 - len(term.active), 0)
    if term.planar:
        places = np.pad(stretched, [(0, 0), (0, spare)])
        lines = np.hstack([places, places - places.astype(dtype)])
    else:
        lines = lift_right(stretched)
    return (
        np.pad(term.active, (0, spare + 2)),
        np.pad(term.factors, (0, spare + 2)),
        lines.astype(dtype),
    )
