"""Weighted sums of a spatial kernel over many samples, without visiting each for every cell.

The plane is cut into square boxes. Samples in a cell's box and the eight around it are summed
directly. The sum of all others is smooth across the box, so it is taken at Chebyshev nodes and
interpolated. With 8 × 8 of them that errs by about as much as float32 does.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

BOXES = 32
"""Across the samples' extent."""
NODES = {"float32": 8, "float64": 13}
"""Along a box's side, by the type of the covariances. Each one more cuts the error sixfold."""

REMEMBERED = 128
"""Boxes kept for the next batch of cells, which mostly lies in the same ones."""

Sums = Callable[[np.ndarray], np.ndarray]
"""From places, (n, 2), to their (sums, n)."""


class Plane:
    """``over`` gives the direct sums over some rows of the (m, 2) ``samples``."""

    def __init__(self, samples: np.ndarray, over: Callable[[np.ndarray], Sums], nodes: int) -> None:
        roots = chebyshev.chebpts1(nodes)
        self._nodes = np.stack(np.meshgrid(roots, roots, indexing="ij"), axis=-1).reshape(-1, 2)
        self._to_series = np.linalg.inv(chebyshev.chebvander(roots, nodes - 1))
        self._side = float(np.ptp(samples, axis=0).max()) / BOXES or 1.0
        self._homes = np.floor(samples / self._side)
        self._over, self._whole = over, over(np.arange(len(samples)))
        self._boxes: dict[complex, tuple[Sums, np.ndarray]] = {}

    def sums(self, places: np.ndarray) -> np.ndarray:
        """(sums, n) at (n, 2) places."""
        corners = np.floor(places / self._side)
        boxes, which, counts = np.unique(corners @ [1, 1j], return_inverse=True, return_counts=True)
        # A box with few cells is cheaper to sum directly.
        crowded = counts >= 2 * len(self._nodes)
        lonely = ~crowded[which]
        direct = self._whole(places[lonely])
        sums = np.empty((len(direct), len(places)))
        sums[:, lonely] = direct
        for i in np.flatnonzero(crowded):
            cells = np.flatnonzero(which == i)
            near, far = self._box(boxes[i])
            inside = 2 * (places[cells] / self._side - corners[cells]) - 1
            sums[:, cells] = near(places[cells]) + self._interpolate(far, inside)
        return sums

    def _box(self, box: complex) -> tuple[Sums, np.ndarray]:
        """The sums over the samples near a box, and those of all others at its nodes."""
        if (found := self._boxes.get(box)) is None:
            corner = np.array([box.real, box.imag])
            near = self._over(np.flatnonzero((np.abs(self._homes - corner) <= 1).all(axis=1)))
            nodes = (corner + 0.5 + self._nodes / 2) * self._side
            if len(self._boxes) >= REMEMBERED:
                self._boxes.clear()
            found = self._boxes[box] = near, self._whole(nodes) - near(nodes)
        return found

    def _interpolate(self, values: np.ndarray, at: np.ndarray) -> np.ndarray:
        """From (sums, nodes²) to (sums, n), at (n, 2) places between −1 and 1."""
        nodes = len(self._to_series)
        across, along = chebyshev.chebvander(at.T, nodes - 1) @ self._to_series
        return np.vecdot(across @ values.reshape(-1, nodes, nodes), along)
