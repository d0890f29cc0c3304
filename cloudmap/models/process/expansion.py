"""The hot path: weighted sums of covariances with a set of points, in batches that stay in cache."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cloudmap.models.process import fused
from cloudmap.models.process.kernel import Kernel, Term, lift_left, lift_right
from cloudmap.models.process.matern import CLOSED_FORMS

BATCH = 512
PANEL = 128
STRIP = 512
#: Squared distances below this share of a point's squared norm are recomputed in float64.
_CLOSE = 1e-3


@dataclass(frozen=True, eq=False)
class Expansion:
    """For each x: weights · k(points, x), and the explained variance ‖root · k(points, x)‖².

    Attributes:
        points: (m, features).
        weights: (sums, m).
        bits: 32 for the fast path, 64 for the reference.
        root: (m, m) lower triangular, or None if these points explain no variance.
    """

    kernel: Kernel
    points: np.ndarray
    weights: np.ndarray
    bits: int = 64
    root: np.ndarray | None = None

    def evaluate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums, (sums, n), and the explained variance, (n,), at points (n, features)."""
        sums, explained = np.zeros((len(self.weights), len(points))), np.zeros(len(points))
        dtype = self._weights.dtype
        width = max(len(strip.points) for strip in self._strips)
        room = np.empty((2, min(BATCH, len(points)) * width), dtype=dtype)
        for start in range(0, len(points), BATCH):
            rows = slice(start, start + BATCH)
            batch = _Batch(self.kernel, points[rows])
            for strip in self._strips:
                if strip.reaches(batch):
                    covariances = strip.covariances(batch, room)
                    for total, weights in zip(sums, self._weights, strict=True):
                        total[rows] += covariances @ weights[strip.columns]
                    if self.root is not None:
                        explained[rows] = self._explain(covariances, room[1])
        return sums, explained

    def _explain(self, covariances: np.ndarray, room: np.ndarray) -> np.ndarray:
        """The triangular product in panels: it skips the zeros, and ``matmul`` frees the GIL."""
        explained = np.zeros(len(covariances))
        for panel in self._panels:
            part = room[: len(covariances) * panel.shape[1]].reshape(len(covariances), -1)
            np.matmul(covariances[:, : len(panel)], panel, out=part)
            explained += np.vecdot(part, part)
        return explained

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.weights.astype(f"float{self.bits}")

    @cached_property
    def _panels(self) -> list[np.ndarray]:
        assert self.root is not None
        # Entries this small would only make denormal numbers, which many processors are slow on.
        root = np.where(np.abs(self.root) < 1e-18, 0, self.root).astype(self._weights.dtype)
        starts = range(0, len(root), PANEL)
        return [root[start : start + PANEL, : start + PANEL].T.copy() for start in starts]

    @cached_property
    def _strips(self) -> list["_Strip"]:
        width = STRIP if self.root is None else len(self.points)
        parts = [slice(start, start + width) for start in range(0, len(self.points), width)]
        return [_Strip(self.kernel, self.points[part], part) for part in parts]


class _Batch:
    """Points to predict at, with each term's view of them worked out once for all strips."""

    def __init__(self, kernel: Kernel, points: np.ndarray, lift: Callable = lift_left) -> None:
        self.kernel, self.points = kernel, points
        self.stretched = [term.stretch(points) for term in kernel.terms]
        self.single = [
            fused.split_places(each) if term.planar else lift(each).astype(np.float32)
            for term, each in zip(kernel.terms, self.stretched, strict=True)
        ]
        planar = all(term.planar for term in kernel.terms)
        self.boxes = [(s.min(axis=0), s.max(axis=0)) for s in self.stretched] if planar else None


class _Strip(_Batch):
    """Some of the basis points."""

    def __init__(self, kernel: Kernel, points: np.ndarray, columns: slice) -> None:
        super().__init__(kernel, points, lift_right)
        self.columns = columns

    def reaches(self, batch: _Batch) -> bool:
        """False if the batch is so far away that every covariance is below rounding."""
        if self.boxes is None or batch.boxes is None:
            return True
        return any(
            np.linalg.norm(np.maximum(np.maximum(a[0] - b[1], b[0] - a[1]), 0))
            < fused.NEGLIGIBLE * max(1, np.sqrt(term.nu / 2.5))
            for term, a, b in zip(self.kernel.terms, self.boxes, batch.boxes, strict=True)
        )

    def covariances(self, batch: _Batch, room: np.ndarray) -> np.ndarray:
        """(batch, strip) covariances in the first row of ``room``. The second is scratch."""
        if room.dtype == np.float64:
            return self.kernel.covariance(batch.points, self.points)
        shape = (len(batch.points), len(self.points))
        total, squares = (row[: shape[0] * shape[1]].reshape(shape) for row in room)
        total.fill(0)
        for i, term in enumerate(self.kernel.terms):
            if term.nu not in CLOSED_FORMS:
                total += term.covariance(batch.points, self.points)
            elif term.planar:
                fused.add_from_plane(batch.single[i], self.single[i], _polynomial(term), total)
            else:
                np.matmul(batch.single[i], self.single[i].T, out=squares)
                limits = batch.single[i][:, -2] * np.float32(_CLOSE)
                fused.refine_close(batch.stretched[i], self.stretched[i], limits, squares)
                fused.add_from_squares(squares.ravel(), _polynomial(term), total.ravel())
        return total


def _polynomial(term: Term) -> np.ndarray:
    return (term.variance * np.array([1, *CLOSED_FORMS[term.nu]])).astype(np.float32)
