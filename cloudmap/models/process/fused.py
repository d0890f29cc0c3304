"""Matérn covariances, their weighted sums and the explained variance in one compiled sweep.

Cells go through in panels, and meet the basis one block at a time, so that a covariance is made and
used without leaving the cache. A cell's result does not depend on the others in its panel.
"""

import math
from typing import Any

import numba
import numpy as np

from cloudmap.models.process.lanes import (
    CELLS,
    any_below,
    clip,
    load,
    pair,
    power_of_two,
    rint,
    sqrt,
    store,
)
from cloudmap.models.process.lattice import LARGEST
from cloudmap.models.process.matern import LEAST_SQUARE, MOST_SQUARE, look_up
from cloudmap.models.process.packing import Packed
from cloudmap.models.process.panels import ROWS, aligned, multiply
from cloudmap.models.process.triangular import Triangle, explain, keep

#: Beyond this s the covariance is far below rounding, and is held there to avoid denormal numbers.
NEGLIGIBLE = 36.0

_LN_2, _LOG2_E = math.log(2), 1 / math.log(2)
# Only ``_sweep`` calls these, and the wrappers for other callers take a while to compile.
_INNER: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_compiled = numba.njit(error_model="numpy", **_INNER)


def sweep(basis: Packed, root: Triangle, cells: np.ndarray) -> np.ndarray:
    """(sums + 1, n) the weighted sums and then the explained variance, at cells (n, features).

    On a lattice, the first sum is NaN at a cell that is out of the integers' reach.
    """
    if cells.shape[1:] != basis.points.shape[1:]:
        raise ValueError("cells and basis need matching shapes")
    own, other = basis.weights.dtype, root.blocks.dtype
    out = np.zeros((-(-len(cells) // CELLS), len(basis.weights) + 1, CELLS))
    left = panel = aligned((len(basis.columns), CELLS), own)
    squares, total = aligned((2, ROWS, CELLS), own)
    products = squares
    if len(basis.gains):
        left, products = (aligned((n, CELLS), basis.blocks.dtype) for n in (len(panel), ROWS))
    _sweep(
        basis,
        root,
        np.require(cells, float, ["C", "W"]),
        (panel, left, products, squares, total),
        (aligned((root.blocks.shape[1], CELLS), other), aligned((ROWS, CELLS), other)),
        out,
        # Numba compiles no branch that needs an argument which is None.
        basis.gains if len(basis.gains) else None,
        basis.tables if basis.tables.size else None,
    )
    return out.transpose(1, 0, 2).reshape(out.shape[1], len(out) * CELLS)[:, : len(cells)]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _sweep(
    basis: Packed,
    root: Triangle,
    cells: np.ndarray,
    room: tuple,
    root_room: tuple,
    out: np.ndarray,
    gains: np.ndarray | None,
    tables: np.ndarray | None,
) -> None:
    (panel, left, products, squares, total), (kept, scratch) = room, root_room
    starts, weights, blocks, forms = basis.starts, basis.weights, basis.blocks, basis.forms
    for number in range(len(out)):
        own, sums = cells[number * CELLS : (number + 1) * CELLS], out[number]
        for t in range(len(forms)):
            _lift(basis, t, own, panel)
        if gains is not None:
            _round(gains, len(own), panel, left, sums)
        for block in range(len(blocks)):
            for r in range(ROWS):
                store(total, r, 0)
            for t in range(len(forms)):
                if starts[t + 1] - starts[t] == 4:
                    _squares_in_plane(blocks, block, starts[t], panel, squares)
                else:
                    stop = basis.dense[t] if gains is None else blocks.shape[1]
                    multiply(blocks, block, left, starts[t], stop, products)
                    if _squares_from_products(basis, block, t, panel, products, squares):
                        _refine(basis, block, t, own, panel, squares)
                if tables is None or basis.tabulated[t] < 0:
                    _add_covariances(
                        forms[t, 0], forms[t, 1], forms[t, 2], basis.series, squares, total
                    )
                else:
                    _add_tabulated(forms[t, 0], tables[basis.tabulated[t]], squares, total)
            for i in range(len(weights)):
                part = load(total, 0) * weights[i, block * ROWS]
                for r in range(1, ROWS):
                    part = part + load(total, r) * weights[i, block * ROWS + r]
                store(sums, i, load(sums, i) + part)
            if len(kept):
                keep(root, block, total, kept)
        explain(root, kept, scratch, sums, len(weights))


@_compiled
def _lift(basis: Packed, t: int, cells: np.ndarray, panel: np.ndarray) -> None:
    """Fill in a term's lines of the panel."""
    first, extra = basis.starts[t], basis.starts[t + 1] - 2
    rounded = min(len(basis.gains), basis.dense[t])
    for c in range(len(cells)):
        norm = 0.0
        for line in range(first, extra):
            value = (cells[c, basis.columns[line]] - basis.shifts[line]) * basis.rates[line]
            if line < rounded:
                # The norm must be that of the cell which the integers stand for.
                value = np.rint(value * basis.gains[line]) / basis.gains[line]
            panel[line, c] = value
            norm += value * value
            if extra - first == 2:
                panel[line + 2, c] = value - panel[line, c]
        if extra - first != 2:
            panel[extra, c] = norm


@_compiled
def _round(
    gains: np.ndarray, count: int, panel: np.ndarray, pairs: np.ndarray, sums: np.ndarray
) -> None:
    """The panel's dense lines as int16 pairs. A cell that does not fit them is marked."""
    for line in range(0, len(gains), 2):
        first = clip(load(panel, line) * gains[line], -LARGEST, LARGEST)
        second = clip(load(panel, line + 1) * gains[line + 1], -LARGEST, LARGEST)
        store(pairs, line // 2, pair(first, second))
    for line in range(len(gains)):
        for c in range(count):
            if abs(panel[line, c]) * gains[line] > LARGEST:
                sums[0, c] = np.nan


@_compiled
def _squares_from_products(
    basis: Packed, block: int, t: int, panel: np.ndarray, products: np.ndarray, squares: np.ndarray
) -> bool:
    """Add the norms and the sparse features. Returns whether any distance is too short to trust."""
    norms, close = load(panel, basis.starts[t + 1] - 2), False
    limits = norms * basis.close
    for r in range(ROWS):
        i = block * ROWS + r
        square = norms + basis.norms[t, i]
        at = t * len(basis.points) + i
        for entry in range(basis.spans[at], basis.spans[at + 1]):
            square = square + load(panel, basis.entries[entry]) * basis.amounts[entry]
        store(squares, r, load(products, r))  # This turns integers into floats.
        square = square + load(squares, r) * basis.unit
        store(squares, r, square)
        close |= any_below(square, limits)
    return close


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


@_compiled
def _add_tabulated(
    variance: float, table: np.ndarray, squares: np.ndarray, total: np.ndarray
) -> None:
    for r in range(ROWS):
        store(squares, r, clip(load(squares, r), LEAST_SQUARE, MOST_SQUARE))
        for c in range(CELLS):
            squares[r, c] = look_up(squares[r, c], table)
        store(total, r, load(squares, r) * variance + load(total, r))
