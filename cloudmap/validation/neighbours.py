"""Exact nearest-neighbour distances in many dimensions, where a k-d tree visits nearly everything.

Points lie in compact blocks of 64, whose distances are summed side by side, eight axes at a time. A
block is given up once all its points are too far, which is early if the widest axes come first.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

BLOCK = 64
AXES_AT_ONCE = 8
BOX_AXES = 16


@dataclass(frozen=True, eq=False)
class Blocks:
    """``points`` is (blocks, axes, 64) and ``labels`` (blocks, 64). ``boxes`` is (2, axes, blocks):
    the least and greatest value on the first few axes.
    """

    points: np.ndarray
    labels: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, labels: np.ndarray) -> Self:
        """Index (n, axes) points, each with a label of 0 or more."""
        points = _padded(points)
        rows = np.array(_halve(points[:, :BOX_AXES], np.arange(len(points))))
        blocks = points[rows].transpose(0, 2, 1).copy()
        leading = blocks[:, :BOX_AXES].T
        boxes = np.array([leading.min(axis=0), leading.max(axis=0)], order="C")
        return cls(blocks, labels[rows].astype(np.int32), boxes)

    def nearest(self, queries: np.ndarray, skip: np.ndarray | None = None) -> np.ndarray:
        """Each query's distance to the nearest point whose label is not its ``skip``."""
        return np.sqrt(self._search(queries, skip, np.inf, 0.0), dtype=float)

    def within(self, queries: np.ndarray, radius: float) -> np.ndarray:
        """Whether each query is less than ``radius`` from some point."""
        limit = float(np.float32(radius**2))
        return self._search(queries, None, limit, limit) < limit

    def _search(
        self, queries: np.ndarray, skip: np.ndarray | None, limit: float, enough: float
    ) -> np.ndarray:
        skipped = np.full(len(queries), -1, np.int32) if skip is None else skip.astype(np.int32)
        bounds = np.array([limit, enough], np.float32)
        return _search(self.points, self.labels, self.boxes, _padded(queries), skipped, *bounds)


def _padded(points: np.ndarray) -> np.ndarray:
    n, axes = points.shape
    padded = np.zeros((n, max(1, -(-axes // AXES_AT_ONCE)) * AXES_AT_ONCE), np.float32)
    padded[:, :axes] = points
    return padded


def _halve(points: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Split along the widest axis until blocks remain. The last is filled up with repeats."""
    if len(rows) <= BLOCK:
        return [np.resize(rows, BLOCK)]
    rows = rows[np.argsort(points[rows, points[rows].var(axis=0).argmax()])]
    half = max(1, len(rows) // (2 * BLOCK)) * BLOCK
    return _halve(points, rows[:half]) + _halve(points, rows[half:])


@njit(nogil=True, cache=True)
def _search(
    points: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    queries: np.ndarray,
    skip: np.ndarray,
    limit: float,
    enough: float,
) -> np.ndarray:
    """Least squared distances, capped at ``limit``. A search ends at any below ``enough``."""
    found = np.empty(len(queries), np.float32)
    sums, gaps = np.empty(BLOCK, np.float32), np.empty(len(points), np.float32)
    lucky = 0
    for i in range(len(queries)):
        # Neighbouring cells are alike, so the block that answered the last is likely to answer this.
        best = _scan(points, labels, lucky, queries[i], skip[i], limit, sums)
        if best >= enough:
            closest = _box_gaps(boxes, queries[i], gaps)
            for step in range(len(points)):
                # Outwards from the closest box, since blocks near in order are near in space.
                block = (closest + (step + 1) // 2 * (1 - step % 2 * 2)) % len(points)
                if gaps[block] < best:
                    nearer = _scan(points, labels, block, queries[i], skip[i], best, sums)
                    if nearer < best:
                        best, lucky = nearer, block
                        if best < enough:
                            break
        found[i] = best
    return found


@njit(nogil=True, cache=True)
def _box_gaps(boxes: np.ndarray, query: np.ndarray, gaps: np.ndarray) -> int:
    """Fill in the squared distance to each block's box, and return the closest block."""
    gaps[:] = 0
    for axis in range(boxes.shape[1]):
        value = query[axis]
        for block in range(len(gaps)):
            gap = value - min(max(value, boxes[0, axis, block]), boxes[1, axis, block])
            gaps[block] += gap * gap
    closest = 0
    for block in range(len(gaps)):
        if gaps[block] < gaps[closest]:
            closest = block
    return closest


@njit(nogil=True, cache=True)
def _scan(
    points: np.ndarray,
    labels: np.ndarray,
    block: int,
    query: np.ndarray,
    skip: int,
    best: float,
    sums: np.ndarray,
) -> float:
    """The least of ``best`` and the squared distances to one block."""
    for p in range(BLOCK):
        sums[p] = np.inf if labels[block, p] == skip else 0.0
    for group in range(len(query) // AXES_AT_ONCE):
        alive = 0
        for p in range(BLOCK):
            total = sums[p]
            for offset in range(AXES_AT_ONCE):
                axis = np.uint64(group * AXES_AT_ONCE + offset)
                gap = points[np.uint64(block), axis, p] - query[axis]
                total += gap * gap
            sums[p] = total
            alive |= total < best
        if not alive:
            return best
    for p in range(BLOCK):
        best = min(best, sums[p])
    return best
