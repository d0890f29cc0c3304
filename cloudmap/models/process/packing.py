"""A basis and its kernel as the plain arrays that the compiled sweep reads."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from cloudmap.models.process.kernel import Kernel, Term
from cloudmap.models.process.lattice import as_integers, usual_values
from cloudmap.models.process.matern import CLOSED_FORMS, tables
from cloudmap.models.process.panels import ROWS, in_blocks

#: Squared distances below this many roundings of a cell's squared norm are recomputed.
_CLOSE = 8000


class Packed(NamedTuple):
    """Term t has the lines from ``starts[t]`` to ``starts[t + 1]``.

    Those are its stretched features and two more. In the plane, they hold what rounding lost of x and
    y, which keeps short distances exact on a continent. Otherwise the first holds a cell's squared
    norm, and a squared distance is both norms less twice a product. The dense features come first and
    go through a matrix product. The others are shifted to be mostly zero, and each point lists its own.

    Attributes:
        points: (m, features) as given, with the last repeated to fill its block.
        dense: (terms,) the line at which the dense features end.
        columns, shifts, rates: (lines,) a line is (feature − shift) · rate.
        blocks: (blocks, lines, ROWS); or on a lattice, the dense lines of one term as int16 pairs.
        gains, unit: on a lattice, as in ``as_integers``, but for −2 times the product.
        norms: (terms, m).
        spans: (terms · m + 1,) where each point's part of ``entries`` and ``amounts`` starts.
        entries, amounts: the line and the factor of each sparse feature that is not zero.
        weights: (sums, m).
        forms: (terms, 3) c₀, c₁, c₂ of the covariance (c₀ + c₁·s + c₂·s²)·exp(−s).
        tabulated: (terms,) the place in ``tables`` of a correlation that has no such form, or −1.
        close: the share of a cell's squared norm below which a squared distance is recomputed.
        series: the exponential's, as long as the weights' type needs.
    """

    points: np.ndarray
    starts: np.ndarray
    dense: np.ndarray
    columns: np.ndarray
    shifts: np.ndarray
    rates: np.ndarray
    blocks: np.ndarray
    gains: np.ndarray
    unit: float
    norms: np.ndarray
    spans: np.ndarray
    entries: np.ndarray
    amounts: np.ndarray
    weights: np.ndarray
    forms: np.ndarray
    tabulated: np.ndarray
    tables: np.ndarray
    close: float
    series: tuple


class _Lines(NamedTuple):
    """One term's part of ``Packed``. ``values``, (m, lines), has the factor −2 off the plane."""

    columns: np.ndarray
    shifts: np.ndarray
    rates: np.ndarray
    values: np.ndarray
    dense: int


def pack(
    kernel: Kernel,
    points: np.ndarray,
    weights: np.ndarray,
    dtype: np.dtype,
    steps: np.ndarray | None,
) -> Packed:
    """With ``steps``, the kernel has one term and the points lie on that lattice."""
    spare = -len(points) % ROWS
    points = np.ascontiguousarray(np.pad(points, [(0, spare), (0, 0)], "edge"), float)
    terms = [_lines(term, points, dtype, steps) for term in kernel.terms]
    starts = np.cumsum([0, *(len(each.columns) for each in terms)])
    return Packed(
        points,
        starts,
        starts[:-1] + [each.dense for each in terms],
        np.concatenate([each.columns for each in terms]).astype(np.uint32),
        np.concatenate([each.shifts for each in terms]),
        np.concatenate([each.rates for each in terms]),
        *_dense(terms, dtype, steps),
        np.array([np.einsum("ij,ij->i", each.values, each.values) / 4 for each in terms], dtype),
        *_sparse(terms, starts, dtype),
        np.pad(weights, [(0, 0), (0, spare)]).astype(dtype, order="C"),
        *_correlations(kernel, dtype),
        dtype.type(_CLOSE * np.finfo(dtype).eps),
        _series(dtype),
    )


def _lines(term: Term, points: np.ndarray, dtype: np.dtype, steps: np.ndarray | None) -> _Lines:
    if term.planar:
        spare = 2 - len(term.active)
        places = np.pad(term.stretch(points), [(0, 0), (0, spare)])
        columns, rates = (np.pad(each, (0, spare + 2)) for each in (term.active, term.factors))
        return _Lines(columns, np.zeros(4), rates, np.c_[places, places - places.astype(dtype)], 4)
    usual, sparse = (each[term.active] for each in usual_values(points))
    if steps is not None:
        sparse = steps[term.active] == 0
    order = np.argsort(sparse, kind="stable")
    columns, shifts, rates = (
        np.pad(each[order], (0, 2)) for each in (term.active, usual * sparse, term.factors)
    )
    values = (points.take(columns, axis=1) - shifts) * (-2 * rates)
    return _Lines(columns, shifts, rates, values, int((~sparse).sum()))


def _dense(
    terms: list[_Lines], dtype: np.dtype, steps: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float]:
    if steps is None:
        return in_blocks(np.hstack([each.values for each in terms], dtype=dtype)), np.zeros(0), 1.0
    (only,) = terms
    stretched = (steps[only.columns] * only.rates)[: only.dense]
    whole, gains, unit = as_integers(only.values[:, : only.dense] / -2, stretched)
    odd = (0, only.dense % 2)
    pairs = np.pad(whole, [(0, 0), odd]).astype(np.int16, order="C").view(np.int32)
    return in_blocks(pairs), np.pad(gains, odd), -2 * unit


def _sparse(
    terms: list[_Lines], starts: np.ndarray, dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts, entries, amounts = [np.zeros(1, np.intp)], [], []
    for start, each in zip(starts[:-1], terms, strict=True):
        values = each.values[:, each.dense :]
        rows, lines = np.nonzero(values)
        counts.append(np.bincount(rows, minlength=len(values)))
        entries.append(start + each.dense + lines)
        amounts.append(values[rows, lines].astype(dtype))
    # Unsigned, because compiled code would test each index for counting from the end.
    spans, lines = np.concatenate(counts).cumsum(), np.concatenate(entries)
    return spans.astype(np.uint32), lines.astype(np.uint32), np.concatenate(amounts)


def _correlations(kernel: Kernel, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    others = sorted({term.nu for term in kernel.terms} - set(CLOSED_FORMS))
    forms = [np.multiply(t.variance, (1, *CLOSED_FORMS.get(t.nu, (0, 0)))) for t in kernel.terms]
    return (
        np.array(forms, dtype),
        np.array([others.index(t.nu) if t.nu in others else -1 for t in kernel.terms]),
        np.array([tables(nu)[0] for nu in others], ndmin=3),
    )


@cache
def _series(dtype: np.dtype) -> tuple:
    """From the highest power down. Cutting a Chebyshev series short errs less than cutting Taylor's."""
    taylor = Polynomial([1 / math.factorial(k) for k in range(16)])
    near = taylor.convert(kind=Chebyshev, domain=[-0.35, 0.35])
    short = near.cutdeg(6 if dtype == np.float32 else 11).convert(kind=Polynomial)
    return tuple(map(dtype.type, short.coef[::-1]))
