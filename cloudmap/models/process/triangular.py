"""The explained variance ‖root · k‖², for a panel of cells' covariances k.

A smooth kernel's covariances are a large constant plus small differences, so only the differences
go through the product: root · k = root · (k − level) + offset. As 16-bit integers they take half the
time of float32. Each row of the root then has its own unit, small enough to use all 16 bits, and
large enough that its 32-bit sum cannot overflow.
"""

from typing import NamedTuple

import numba
import numpy as np

from cloudmap.models.process.lanes import load, pair, store
from cloudmap.models.process.panels import ROWS, in_blocks, multiply

_INT16, _INT32 = 2**15 - 2, 2**31 - 1


class Triangle(NamedTuple):
    """root · k = units ∘ (blocks · (k − level) · gain) + offsets.

    A block of ROWS covariances takes ``depth`` lines of a panel.
    """

    blocks: np.ndarray
    units: np.ndarray
    offsets: np.ndarray
    level: float
    gain: float
    depth: int


def triangle(root: np.ndarray, level: float, prior: float, dtype: np.dtype) -> Triangle:
    """A lower triangular root, (m, m), for covariances from 0 to ``prior``. int32 means int16 pairs."""
    root = np.pad(root, (0, -len(root) % ROWS))
    offsets = level * root.sum(axis=1)
    if dtype.kind == "f":
        # Entries this small would only make denormal numbers, which many processors are slow on.
        rows = np.where(np.abs(root) < 1e-18, 0, root).astype(dtype)
        return Triangle(in_blocks(rows), np.ones(len(root)), offsets, level, 1.0, ROWS)
    gain, sizes = _INT16 / max(level, prior - level), np.abs(root)
    # No cell has more than the prior explained. Rounding adds half a step of k and of the root.
    largest = gain * (prior**0.5 + np.abs(offsets)) + sizes.sum(axis=1)
    room = _INT32 - len(root) * (_INT16 + 1) / 2
    steps = np.maximum(sizes.max(axis=1, initial=0) / _INT16, largest / room)
    pairs = np.rint(root / steps[:, None]).astype(np.int16, order="C").view(np.int32)
    return Triangle(in_blocks(pairs), steps / gain, offsets, level, gain, ROWS // 2)


@numba.njit
def keep(root: Triangle, block: int, covariances: np.ndarray, panel: np.ndarray) -> None:
    """Put one block's covariances, (ROWS, CELLS), in their place in the panel."""
    if isinstance(panel[0, 0], np.int32):
        for r in range(ROWS // 2):
            first = (load(covariances, 2 * r) - root.level) * root.gain
            second = (load(covariances, 2 * r + 1) - root.level) * root.gain
            store(panel, block * root.depth + r, pair(first, second))
    else:
        for r in range(ROWS):
            store(panel, block * root.depth + r, load(covariances, r) - root.level)


@numba.njit
def explain(
    root: Triangle, panel: np.ndarray, scratch: np.ndarray, out: np.ndarray, row: int
) -> None:
    """Put each cell's explained variance in a row of ``out``, which is float64 and zero there."""
    zero = total = load(out, row)
    for block in range(len(root.blocks)):
        multiply(root.blocks, block, panel, 0, (block + 1) * root.depth, scratch)
        for r in range(ROWS):
            i = block * ROWS + r
            image = (zero + load(scratch, r)) * root.units[i] + root.offsets[i]
            total = total + image * image
    store(out, row, total)
