"""Matérn covariances, their weighted sums and the explained variance in one compiled sweep.

Cells go through in panels, and meet the basis one block at a time, so that a covariance is made and
used without leaving the cache. A cell's result does not depend on the others in its panel.
"""

import math

import numba
import numpy as np

from cloudmap.models.process.lanes import (
    CELLS,
    any_below,
    clip,
    load,
    power_of_two,
    rint,
    sqrt,
    store,
)
from cloudmap.models.process.packing import Packed
from cloudmap.models.process.panels import ROWS, aligned, multiply
from cloudmap.models.process.triangular import Triangle, explain, keep

#: Beyond this s the covariance is far below rounding, and is held there to avoid denormal numbers.
NEGLIGIBLE = 36.0

_LN_2, _LOG2_E = math.log(2), 1 / math.log(2)
_compiled = numba.njit(error_model="numpy")


def sweep(basis: Packed, root: Triangle, cells: np.ndarray) -> np.ndarray:
    """(sums + 1, n) the weighted sums and then the explained variance, at cells (n, features)."""
    if cells.shape[1:] != basis.points.shape[1:]:
        raise ValueError("cells and basis need matching shapes")
    own, other = basis.blocks.dtype, root.blocks.dtype
    out = np.zeros((-(-len(cells) // CELLS), len(basis.weights) + 1, CELLS))
    _sweep(
        basis,
        root,
        np.require(cells, float, ["C", "W"]),
        (
            aligned((len(basis.columns), CELLS), own),
            *aligned((2, ROWS, CELLS), own),
            np.empty((len(basis.forms), len(basis.columns) + 1), np.intp),
        ),
        (aligned((root.blocks.shape[1], CELLS), other), aligned((ROWS, CELLS), other)),
        out,
    )
    return out.transpose(1, 0, 2).reshape(out.shape[1], len(out) * CELLS)[:, : len(cells)]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _sweep(
    basis: Packed, root: Triangle, cells: np.ndarray, room: tuple, root_room: tuple, out: np.ndarray
) -> None:
    (panel, squares, total, live), (kept, scratch) = room, root_room
    starts, weights, blocks, forms = basis.starts, basis.weights, basis.blocks, basis.forms
    for number in range(len(out)):
        own, sums = cells[number * CELLS : (number + 1) * CELLS], out[number]
        for t in range(len(forms)):
            live[t, -1] = _lift(basis, t, own, panel, live[t])
        for block in range(len(blocks)):
            for r in range(ROWS):
                store(total, r, 0)
            for t in range(len(forms)):
                if starts[t + 1] - starts[t] == 4:
                    _squares_in_plane(blocks, block, starts[t], panel, squares)
                else:
                    multiply(blocks, block, panel, live[t], live[t, -1], squares)
                    limits, close = load(panel, starts[t + 1] - 2) * basis.close, False
                    for r in range(ROWS):
                        close |= any_below(load(squares, r), limits)
                    if close:
                        _refine(basis, block, t, own, panel, squares)
                _add_covariances(
                    forms[t, 0], forms[t, 1], forms[t, 2], basis.series, squares, total
                )
            for i in range(len(weights)):
                part = load(total, 0) * weights[i, block * ROWS]
                for r in range(1, ROWS):
                    part = part + load(total, r) * weights[i, block * ROWS + r]
                store(sums, i, load(sums, i) + part)
            if len(kept):
                keep(root, block, total, kept)
        explain(root, kept, scratch, sums, len(weights))


@_compiled
def _lift(basis: Packed, t: int, cells: np.ndarray, panel: np.ndarray, live: np.ndarray) -> int:
    """Fill in a term's lines of the panel, list those that are not all zero, and count them.

    Neighbouring cells have few of a covariate's classes, so most indicators drop out.
    """
    first, extra = basis.starts[t], basis.starts[t + 1] - 2
    for c in range(len(cells)):
        norm = 0.0
        for line in range(first, extra):
            value = cells[c, basis.columns[line]] * basis.rates[line]
            panel[line, c] = value
            norm += value * value
            if extra - first == 2:
                panel[line + 2, c] = value - panel[line, c]
        if extra - first != 2:
            panel[extra, c], panel[extra + 1, c] = norm, 1
    count = 0
    for line in range(first, extra + 2):
        live[count], values = line, load(panel, line)
        count += any_below(values, 0) or any_below(0, values)
    return count


@_compiled
def _squares_in_plane(
    blocks: np.ndarray, block: int, x: int, panel: np.ndarray, squares: np.ndarray
) -> None:
    y = x + 1
    for r in range(ROWS):
        across = (load(panel, x) - blocks[block, x, r]) + (
            load(panel, x + 2) - blocks[block, x + 2, r]
        )
        along = (load(panel, y) - blocks[block, y, r]) + (
            load(panel, y + 2) - blocks[block, y + 2, r]
        )
        store(squares, r, across * across + along * along)


@_compiled
def _refine(
    basis: Packed, block: int, t: int, cells: np.ndarray, panel: np.ndarray, squares: np.ndarray
) -> None:
    """A matrix product loses a short distance to cancellation, and a rough kernel is steepest there."""
    first, norms = basis.starts[t], basis.starts[t + 1] - 2
    for r in range(ROWS):
        for c in range(len(cells)):
            if squares[r, c] < basis.close * panel[norms, c]:
                square = 0.0
                for line in range(first, norms):
                    j = basis.columns[line]
                    square += (
                        (cells[c, j] - basis.points[block * ROWS + r, j]) * basis.rates[line]
                    ) ** 2
                squares[r, c] = square


@_compiled
def _add_covariances(
    c0: float, c1: float, c2: float, series: tuple, squares: np.ndarray, total: np.ndarray
) -> None:
    for r in range(ROWS):
        s = sqrt(clip(load(squares, r), 0, NEGLIGIBLE**2))
        # exp(−s) = 2^power · exp(rest), with |rest| ≤ ln(2) / 2.
        power = rint(s * -_LOG2_E)
        rest = power * -_LN_2 - s
        near_one = rest * series[0] + series[1]
        for coefficient in series[2:]:
            near_one = near_one * rest + coefficient
        store(total, r, (c0 + s * (c1 + s * c2)) * near_one * power_of_two(power) + load(total, r))
