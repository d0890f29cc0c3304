"""The fitted forest: means, and quantiles from one sample for each tree, as in ranger."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cloudmap.models.forest.classes import Classes
from cloudmap.models.forest.trees import Trees, find_leaves
from cloudmap.models.tabulated import Tabulated

# Not a power of two, or one cell's covariates would all compete for the same cache lines.
BATCH = 496
ANGLES = np.radians([15, 30, 45, 60, 75, 105, 120, 135, 150, 165])


def split_values(X: np.ndarray, spatial: np.ndarray) -> np.ndarray:
    """What trees split on: float32 (d, n), then the two ``spatial`` columns, if any, rotated."""
    width = X.shape[1]
    values = np.empty((width + len(ANGLES) * bool(len(spatial)), len(X)), np.float32)
    values[:width] = X.T
    if len(spatial):
        x, y = values[spatial]
        values[width:] = np.outer(np.cos(ANGLES), x) + np.outer(np.sin(ANGLES), y)
    return values


@dataclass(frozen=True, eq=False)
class ForestPredictor:
    """``class_ranks`` is (trees, slots): the number that each tree takes each class for."""

    trees: Trees
    classes: Classes
    class_ranks: np.ndarray
    spatial: np.ndarray
    width: int

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(range(self.width))

    def leaves(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Batches of rows, each with the (trees, rows) leaves that they fall in."""
        if X.shape[1] != self.width:
            raise ValueError(f"The forest needs {self.width} columns, and got {X.shape[1]}.")
        trees, classes = self.trees, self.classes
        for start in range(0, len(X), BATCH):
            rows = slice(start, start + BATCH)
            values, slots = split_values(X[rows], self.spatial), classes.slots(X[rows])
            yield (
                rows,
                find_leaves(
                    trees.roots, trees.nodes, values, classes.columns, slots, self.class_ranks
                ),
            )

    def predict_mean(self, X: np.ndarray) -> np.ndarray:
        """The (n,) means alone, which need no sorting."""
        means = np.empty(len(X))
        for rows, leaves in self.leaves(X):
            means[rows] = self.trees.means.take(leaves).mean(axis=0)
        return means

    def predict(self, X: np.ndarray) -> Tabulated:
        result = Tabulated.empty(len(X))
        for rows, leaves in self.leaves(X):
            means = self.trees.means.take(leaves).mean(axis=0)
            result.put(rows, Tabulated.of_draws(self.trees.draws.take(leaves.T), means))
        return result

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {
            "class_ranks": self.class_ranks,
            "spatial": self.spatial,
            "width": np.array(self.width),
        }
        return vars(self.trees) | vars(self.classes) | own

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            Trees(*(arrays[field.name] for field in fields(Trees))),
            Classes(*(arrays[field.name] for field in fields(Classes))),
            arrays["class_ranks"],
            arrays["spatial"],
            int(arrays["width"]),
        )
