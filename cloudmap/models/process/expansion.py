"""The hot path: weighted sums of covariances with a set of points, in batches that stay in cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from cloudmap.models.process import fused
from cloudmap.models.process.kernel import Kernel, lift_left, lift_right
from cloudmap.models.process.matern import CLOSED_FORMS
from cloudmap.models.process.plane import Plane
from cloudmap.models.process.triangular import multiply_rows

#: All in float32; only the variance's triangular product in float32; all in float64.
Precision = Literal["single", "mixed", "double"]

BATCH = 1024
STRIP = 512
MANY = 4000
#: So few rows in float64 go through plain NumPy, which most fits then need not compile loops for.
FEW = 96
#: Squared distances below this many roundings of a point's squared norm are recomputed.
_CLOSE = 8000


@dataclass(frozen=True, eq=False)
class Expansion:
    """For each x: weights · k(points, x), and the explained variance ‖root · k(points, x)‖².

    Attributes:
        points: (m, features).
        weights: (sums, m).
        root: (m, m) lower triangular, or None if these points explain no variance.
    """

    kernel: Kernel
    points: np.ndarray
    weights: np.ndarray
    root: np.ndarray | None = None
    precision: Precision = "double"

    def evaluate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums, (sums, n), and the explained variance, (n,), at points (n, features)."""
        if self._plane:
            return self._plane.sums(points[:, self.kernel.active]), np.zeros(len(points))
        return self._pairwise(points)

    @cached_property
    def _plane(self) -> Plane | None:
        """The quicker way, for a mean in x and y alone over many points."""
        active = self.kernel.active
        if self.root is not None or len(self.points) < MANY or len(active) != 2:
            return None
        kernel = Kernel(
            tuple(replace(term, rates=term.rates[active]) for term in self.kernel.terms)
        )
        flat = replace(self, kernel=kernel, points=self.points[:, active])
        return Plane(flat.points, flat._sums_over)

    def _sums_over(self, points: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        if rows is None:
            return self._pairwise(points)[0]
        if not len(rows):
            return np.zeros((len(self.weights), len(points)))
        return replace(self, points=self.points[rows], weights=self.weights[:, rows])._pairwise(
            points
        )[0]

    def _pairwise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums, explained = np.zeros((len(self.weights), len(points))), np.zeros(len(points))
        dtype = self._weights.dtype
        room = np.empty((2, min(BATCH, len(points)) * len(self._strips[0].points)), dtype)
        for start in range(0, len(points), BATCH):
            rows = slice(start, start + BATCH)
            batch = _Batch(self.kernel, points[rows], dtype)
            for strip in self._strips:
                if strip.reaches(batch):
                    covariances = strip.covariances(batch, room)
                    for total, weights in zip(sums, self._weights, strict=True):
                        total[rows] += covariances @ weights[strip.columns]
                    if self.root is not None:
                        explained[rows] = self._explain(covariances, room[1])
        return sums, explained

    def _explain(self, covariances: np.ndarray, room: np.ndarray) -> np.ndarray:
        """‖root · k‖² for each row k of ``covariances``, which is overwritten."""
        rest: np.ndarray | float = 0.0
        if self.precision == "mixed":
            # A smooth kernel's covariances are a large constant plus small differences. Only the
            # differences go through float32.
            level, cross, own = self._level
            rest = covariances @ cross - own
            differences = room.view(np.float32)[: covariances.size].reshape(covariances.shape)
            covariances = np.subtract(covariances, level, out=differences, casting="same_kind")
        multiply_rows(self._root, covariances)
        return np.vecdot(covariances, covariances) + rest

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.weights.astype(np.float32 if self.precision == "single" else np.float64)

    @cached_property
    def _root(self) -> np.ndarray:
        assert self.root is not None
        # Entries this small would only make denormal numbers, which many processors are slow on.
        root = np.where(np.abs(self.root) < 1e-18, 0, self.root)
        return np.asfortranarray(root, np.float64 if self.precision == "double" else np.float32)

    @cached_property
    def _level(self) -> tuple[float, np.ndarray, float]:
        """c, u and v such that ‖root · k‖² = ‖root · (k − c)‖² + u · k − v."""
        assert self.root is not None
        level = float(self.kernel.covariance(self.points[:32], self.points).mean())
        image = level * self.root.sum(axis=1)
        return level, 2 * image @ self.root, float(image @ image)

    @cached_property
    def _strips(self) -> list["_Strip"]:
        width = STRIP if self.root is None else len(self.points)
        parts = [slice(start, start + width) for start in range(0, len(self.points), width)]
        return [_Strip(self.kernel, self.points[part], self._weights.dtype, part) for part in parts]


class _Batch:
    """Points to predict at, with each term's view of them worked out once for all strips."""

    def __init__(
        self, kernel: Kernel, points: np.ndarray, dtype: np.dtype, lift: Callable = lift_left
    ) -> None:
        self.kernel, self.points = kernel, points
        self.stretched = [term.stretch(points) for term in kernel.terms]
        self.operands = [
            fused.split_places(each, dtype) if term.planar else lift(each).astype(dtype, copy=False)
            for term, each in zip(kernel.terms, self.stretched, strict=True)
        ]
        planar = all(term.planar for term in kernel.terms)
        self.boxes = [(s.min(axis=0), s.max(axis=0)) for s in self.stretched] if planar else None


class _Strip(_Batch):
    """Some of the basis points."""

    def __init__(self, kernel: Kernel, points: np.ndarray, dtype: np.dtype, columns: slice) -> None:
        super().__init__(kernel, points, dtype, lift_right)
        self.columns = columns

    def reaches(self, batch: _Batch) -> bool:
        """False if the batch is so far away that every covariance is below rounding."""
        if self.boxes is None or batch.boxes is None:
            return True
        return any(
            np.linalg.norm(np.maximum(np.maximum(a[0] - b[1], b[0] - a[1]), 0))
            < fused.NEGLIGIBLE + 2 * term.nu
            for term, a, b in zip(self.kernel.terms, self.boxes, batch.boxes, strict=True)
        )

    def covariances(self, batch: _Batch, room: np.ndarray) -> np.ndarray:
        """(batch, strip) covariances in the first row of ``room``. The second is scratch."""
        shape = (len(batch.points), len(self.points))
        if room.dtype == np.float64 and len(batch.points) <= FEW:
            return self.kernel.covariance(batch.points, self.points)
        total, scratch = (row[: shape[0] * shape[1]].reshape(shape) for row in room)
        for i, term in enumerate(self.kernel.terms):
            if term.nu in CLOSED_FORMS and term.planar:
                if i == 0:
                    total.fill(0)
                constants = fused.constants(term.variance, term.nu, room.dtype)
                fused.add_from_plane(batch.operands[i], self.operands[i], *constants, total)
            elif i == 0:
                self._write(i, batch, total)
            else:
                total += self._write(i, batch, scratch)
        return total

    def _write(self, i: int, batch: _Batch, out: np.ndarray) -> np.ndarray:
        """Put the covariances of term i in ``out``."""
        term = self.kernel.terms[i]
        if term.nu not in CLOSED_FORMS:
            out[:] = term.covariance(batch.points, self.points)
            return out
        np.matmul(batch.operands[i], self.operands[i].T, out=out)
        limits = batch.operands[i][:, -2] * (_CLOSE * np.finfo(out.dtype).eps)
        fused.refine_close(batch.stretched[i], self.stretched[i], limits, out)
        fused.from_squares(out.ravel(), *fused.constants(term.variance, term.nu, out.dtype))
        return out
