"""The hot path: weighted sums of covariances with a set of points, and the variance that they explain."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numba.extending import is_jitted

from cloudmap.models.process.fused import sweep
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.packing import Packed, pack
from cloudmap.models.process.plane import NODES, Plane, Sums
from cloudmap.models.process.triangular import Triangle, explain, triangle

Precision = Literal["short", "single", "mixed", "double"]
#: From fast to exact: the types of the covariances, and of the variance's triangular product.
TYPES: dict[Precision, tuple[str, str]] = {
    "short": ("float32", "int32"),
    "single": ("float32", "float32"),
    "mixed": ("float64", "float32"),
    "double": ("float64", "float64"),
}

MANY = 4000
#: So few rows in float64 go through plain NumPy, which most fits then need not compile loops for.
FEW = 200


@dataclass(frozen=True, eq=False)
class Expansion:
    """For each x: weights · k(points, x), and the explained variance ‖root · k(points, x)‖².

    Attributes:
        points: (m, features).
        weights: (sums, m).
        root: (m, m) lower triangular, or None if these points explain no variance.
        steps: (features,) of a lattice that the points lie on, if they do. The kernel then has one
            term, and in ``short`` precision distances are taken in integers.
    """

    kernel: Kernel
    points: np.ndarray
    weights: np.ndarray
    root: np.ndarray | None = None
    precision: Precision = "double"
    steps: np.ndarray | None = None

    def __post_init__(self) -> None:
        # Compiled loops check no index, and these arrays may come from a file.
        size, width = self.points.shape
        if not (
            self.weights.shape[1:] == (size,)
            and (self.root is None or self.root.shape == (size, size))
            and all(term.rates.shape == (width,) for term in self.kernel.terms)
            and (self.steps is None or self.steps.shape == (width,))
        ):
            raise ValueError("an expansion needs points, weights and a root of matching shapes")
        if self.steps is not None and [term.planar for term in self.kernel.terms] != [False]:
            raise ValueError("a lattice needs one term of three features or more")

    def evaluate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums, (sums, n), and the explained variance, (n,), at points (n, features)."""
        if self._plane:
            return self._plane.sums(points[:, self.kernel.active]), np.zeros(len(points))
        return self._pairwise(points)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """(m,) the points' own covariance, which is never stored, times a vector in short precision."""
        return replace(self, weights=weights[None], precision="short").evaluate(self.points)[0][0]

    @cached_property
    def _plane(self) -> Plane | None:
        """The quicker way, for a mean in x and y alone over many points."""
        if self.root is not None or len(self.points) < MANY or len(self.kernel.active) != 2:
            return None
        flat = Expansion(*self.kernel.compact(self.points), self.weights, None, self.precision)
        return Plane(flat.points, flat._over, NODES[TYPES[self.precision][0]])

    def _over(self, rows: np.ndarray) -> Sums:
        return replace(self, points=self.points[rows], weights=self.weights[:, rows])._sums

    def _sums(self, points: np.ndarray) -> np.ndarray:
        return self._pairwise(points)[0]

    def _pairwise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        few = self.precision == "double" and len(points) <= FEW
        if few or not is_jitted(explain):
            found = np.hstack(
                [self._plain(own) for own in np.array_split(points, 1 + len(points) // 256)]
            )
        elif self.steps is None or self.precision != "short":
            found = sweep(self._packed, self._triangle, points)
        else:
            found = sweep(self._on_lattice, self._triangle, points)
            if (far := np.isnan(found[0])).any():
                found[:, far] = sweep(self._packed, self._triangle, points[far])
        return found[:-1], found[-1]

    def _plain(self, points: np.ndarray) -> np.ndarray:
        covariances = self.kernel.covariance(points, self.points).T
        explained = covariances[:0] if self.root is None else self.root @ covariances
        return np.vstack([self.weights @ covariances, (explained**2).sum(axis=0)])

    @cached_property
    def _packed(self) -> Packed:
        dtype = np.dtype(TYPES[self.precision][0])
        return pack(self.kernel, self.points, self.weights, dtype, None)

    @cached_property
    def _on_lattice(self) -> Packed:
        return pack(self.kernel, self.points, self.weights, np.dtype(np.float32), self.steps)

    @cached_property
    def _triangle(self) -> Triangle:
        root, level = np.zeros((0, 0)), 0.0
        if self.root is not None:
            root, level = (
                self.root,
                float(self.kernel.covariance(self.points[:32], self.points).mean()),
            )
        return triangle(root, level, self.kernel.variance, np.dtype(TYPES[self.precision][1]))
