"""Weighted sums of a spatial kernel over many samples, without visiting each for every cell.

The plane is cut into square boxes. Samples in a cell's box and the eight around it are summed
directly. The sum of all others is smooth across the box, so it is taken at 8 × 8 Chebyshev nodes and
interpolated, which errs by about as much as float32 does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

BOXES = 32
"""Across the samples' extent."""
NODES = 8
CROWD = 2 * NODES**2
"""A box with fewer cells than this is cheaper to sum directly."""

_ROOTS = chebyshev.chebpts1(NODES)
_LATTICE = np.stack(np.meshgrid(_ROOTS, _ROOTS, indexing="ij"), axis=-1).reshape(-1, 2)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_ROOTS, NODES - 1))


@dataclass(frozen=True, eq=False)
class Plane:
    """``direct`` gives the (sums, n) at (n, 2) places, over some of the (m, 2) ``samples`` or all."""

    samples: np.ndarray
    direct: Callable[[np.ndarray, np.ndarray | None], np.ndarray]

    @cached_property
    def _side(self) -> float:
        return float(np.ptp(self.samples, axis=0).max()) / BOXES or 1.0

    @cached_property
    def _homes(self) -> np.ndarray:
        return np.floor(self.samples / self._side).T.copy()

    def sums(self, places: np.ndarray) -> np.ndarray:
        """(sums, n) at (n, 2) places."""
        corners = np.floor(places / self._side)
        boxes, which, counts = np.unique(corners @ [1, 1j], return_inverse=True, return_counts=True)
        crowded, lonely = np.flatnonzero(counts >= CROWD), counts[which] < CROWD
        centres = np.column_stack([boxes.real, boxes.imag])[crowded] + 0.5
        nodes = (centres[:, None] + _LATTICE / 2) * self._side
        whole = self.direct(np.vstack([*nodes, places[lonely]]), None)
        sums = np.empty((len(whole), len(places)))
        sums[:, lonely] = whole[:, len(nodes) * NODES**2 :]
        for i, (box, centre) in enumerate(zip(crowded, centres, strict=True)):
            cells = np.flatnonzero(which == box)
            near = np.flatnonzero((np.abs(self._homes - (centre[:, None] - 0.5)) <= 1).all(axis=0))
            close = self.direct(np.vstack([nodes[i], places[cells]]), near)
            far = whole[:, i * NODES**2 : (i + 1) * NODES**2] - close[:, : NODES**2]
            sums[:, cells] = close[:, NODES**2 :] + _interpolate(
                far, 2 * (places[cells] / self._side - centre)
            )
        return sums


def _interpolate(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """From (sums, nodes²) to (sums, n), at (n, 2) places between −1 and 1."""
    across, along = chebyshev.chebvander(at.T, NODES - 1) @ _TO_SERIES
    return np.vecdot(across @ values.reshape(-1, NODES, NODES), along)
