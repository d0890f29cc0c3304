"""Running sums for a small least-squares problem in every pixel, and their solution.

Pixels are handled in blocks that stay in cache, and every inner loop runs across a block so that it
vectorises. A pixel's arithmetic does not depend on its neighbours, so neither does its result.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cloudmap.series.days import BATCH

BLOCK = 128
_SPAN = BATCH * BLOCK
_PIVOT = 1e-9
"""A column that keeps less of its squared length than this, beside the earlier ones, is dependent."""


class NormalEquations:
    """For each cell: Σf for some functions f of time, Σf·y for the first ``terms`` of them, and Σy².

    The first function is the constant 1.
    """

    def __init__(self, cells: int, moments: int, terms: int) -> None:
        self.cells, self._terms = cells, terms
        self._sums = np.zeros((-(-cells // BLOCK), moments + terms + 1, BLOCK))
        self._values = np.zeros((BATCH, len(self._sums) * BLOCK), np.float32)

    def add(
        self, images: Sequence[NDArray], table: NDArray, columns: NDArray[np.uint32] | None = None
    ) -> None:
        """Add up to ``BATCH`` images, in which NaN is a gap. ``table`` holds the functions as (function, time).

        An image's time is the column of its own number, unless ``columns`` gives one for each of
        its cells. A column past the last is a gap too.
        """
        for row, image in zip(self._values, images, strict=False):
            row[: self.cells] = image.reshape(-1)
        self._values[len(images) :] = np.nan
        padded = np.zeros((0, 0) if columns is None else self._values.shape, np.uint32)
        if columns is not None:
            padded[: len(images), : self.cells] = columns
        _add(self._values, np.pad(table, [(0, 0), (0, BATCH)]), padded, self._terms, self._sums)

    def solve(
        self, numbers: NDArray, weights: NDArray, spread: NDArray, limit: float, out: NDArray
    ) -> None:
        """Write the coefficients to the first rows of ``out``, and the residual variance to its last.

        XᵀX[a, b] = Σᵢ weights[a, b, i] · Σf[numbers[a, b, i]]. A cell is NaN if it has no residual
        degree of freedom, or if Σₐ spread[a] · (XᵀX)⁻¹[a, a] exceeds ``limit``.
        """
        _solve(self._sums, numbers, weights, spread, limit, out)


@njit(nogil=True, cache=True, error_model="numpy")
def _add(values: NDArray, table: NDArray, columns: NDArray, terms: int, sums: NDArray) -> None:
    moments = len(table)
    seen, y, own = np.empty(_SPAN), np.empty(_SPAN), np.empty(_SPAN)
    for block in range(len(sums)):
        total, start = sums[block], block * BLOCK
        for date in range(BATCH):
            row = values[date, start : start + BLOCK]
            for j in range(BLOCK):
                value = row[j]
                valid = abs(value) < np.inf
                seen[date * BLOCK + j] = 1.0 if valid else 0.0
                y[date * BLOCK + j] = value if valid else 0.0
        for m in range(moments):
            function = table[m]
            if len(columns) == 0:
                _add_shared(total[m], function, seen)
                if m < terms:
                    _add_shared(total[moments + m], function, y)
                continue
            for date in range(BATCH):
                column = columns[date, start : start + BLOCK]
                for j in range(BLOCK):
                    own[date * BLOCK + j] = function[column[j]]
            if m == 0:  # the constant, which is 0 for a cell without a day
                for j in range(_SPAN):
                    y[j] *= own[j]
            _add_own(total[m], own, seen)
            if m < terms:
                _add_own(total[moments + m], own, y)
        _add_own(total[moments + terms], y, y)


@njit(nogil=True, cache=True)
def _add_shared(total: NDArray, factors: NDArray, batch: NDArray) -> None:
    for j in range(BLOCK):
        added = 0.0
        for date in range(BATCH):
            added += factors[date] * batch[date * BLOCK + j]
        total[j] += added


@njit(nogil=True, cache=True)
def _add_own(total: NDArray, factors: NDArray, batch: NDArray) -> None:
    for j in range(BLOCK):
        added = 0.0
        for date in range(BATCH):
            added += factors[date * BLOCK + j] * batch[date * BLOCK + j]
        total[j] += added


@njit(nogil=True, cache=True, error_model="numpy")
def _solve(
    sums: NDArray, numbers: NDArray, weights: NDArray, spread: NDArray, limit: float, out: NDArray
) -> None:
    """Sweep (Goodnight 1979) each term of [[XᵀX, Xᵀy], [·, yᵀy]], held as its lower triangle.

    That leaves −(XᵀX)⁻¹, the coefficients in the last row, and the residual sum of squares.
    """
    p = len(spread)
    first = sums.shape[1] - p - 1
    matrix, pivots = np.empty((p + 1, p + 1, BLOCK)), np.empty((p + 1, BLOCK))
    floor, inverse, inflation = np.empty((p, BLOCK)), np.empty(BLOCK), np.empty(BLOCK)
    for block in range(len(sums)):
        total = sums[block]
        for a in range(p):
            for b in range(a + 1):
                u, v = total[numbers[a, b, 0]], total[numbers[a, b, 1]]
                u_weight, v_weight = weights[a, b, 0], weights[a, b, 1]
                for j in range(BLOCK):
                    matrix[a, b, j] = u_weight * u[j] + v_weight * v[j]
            for j in range(BLOCK):
                floor[a, j] = _PIVOT * abs(matrix[a, a, j])
        for b in range(p + 1):
            for j in range(BLOCK):
                matrix[p, b, j] = total[first + b, j]
        for k in range(p):
            for a in range(p + 1):
                entry = matrix[max(a, k), min(a, k)]
                for j in range(BLOCK):
                    pivots[a, j] = entry[j]
            for j in range(BLOCK):
                inverse[j] = 1 / pivots[k, j] if pivots[k, j] > floor[k, j] else np.nan
            for a in range(p + 1):
                for b in range(a + 1):
                    entry = matrix[a, b]
                    if a == k and b == k:
                        for j in range(BLOCK):
                            entry[j] = -inverse[j]
                    elif a == k or b == k:
                        for j in range(BLOCK):
                            entry[j] *= inverse[j]
                    else:
                        for j in range(BLOCK):
                            entry[j] -= pivots[a, j] * pivots[b, j] * inverse[j]
        for j in range(BLOCK):
            inflation[j] = 0.0 if total[0, j] > p else np.nan
        for a in range(p):
            for j in range(BLOCK):
                inflation[j] -= spread[a] * matrix[a, a, j]
        for j in range(BLOCK):
            matrix[p, p, j] = max(matrix[p, p, j], 0.0) / (total[0, j] - p)
        for a in range(p + 1):
            row = out[a if a < p else len(out) - 1, block * BLOCK : (block + 1) * BLOCK]
            for j in range(len(row)):
                row[j] = matrix[p, a, j] if inflation[j] <= limit else np.nan
