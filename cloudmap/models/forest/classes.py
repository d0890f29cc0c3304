"""Categorical covariates, which each tree treats as numbers by putting their classes in order.

For squared error, the best split of classes in two is a cut in their order by mean response. Each
tree orders them by its own bag, so that out-of-bag error stays honest however many classes there are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cloudmap.models.training import Training


@dataclass(frozen=True, eq=False)
class Classes:
    """The sorted ``codes`` of each of ``columns``, end to end, and split at ``starts``.

    Each column's codes end with infinity, the slot of any class that training did not hold.
    """

    columns: np.ndarray
    starts: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, training: Training) -> Self:
        columns = training.indices("categorical")
        codes = [np.append(np.unique(training.X[:, column]), np.inf) for column in columns]
        return cls(columns, np.cumsum([0, *map(len, codes)]), np.concatenate([[], *codes]))

    def slots(self, X: np.ndarray) -> np.ndarray:
        """Where in ``codes`` the classes of (n, d) rows stand: (len(columns), n)."""
        slots = np.empty((len(self.columns), len(X)), np.uint32)
        for j, column in enumerate(self.columns):
            known = self.codes[self.starts[j] : self.starts[j + 1]]
            at = np.searchsorted(known, X[:, column])
            slots[j] = self.starts[j] + np.where(known[at] == X[:, column], at, len(known) - 1)
        return slots

    def ranks(self, slots: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each slot's rank in its column by weighted mean of y. An absent class counts as average."""
        departure = weights * (y - weights @ y / weights.sum())
        total, mass = (
            np.bincount(slots.ravel(), np.tile(values, len(slots)), len(self.codes))
            for values in (departure, weights)
        )
        column = np.repeat(np.arange(len(slots)), np.diff(self.starts))
        order = np.lexsort((total / np.where(mass > 0, mass, 1), column))
        return (np.argsort(order) - self.starts[column]).astype(np.uint16)
