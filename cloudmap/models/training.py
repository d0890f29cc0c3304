"""The table that a model learns from, and what each of its columns means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

Role = Literal["numeric", "categorical", "spatial"]


@dataclass(frozen=True)
class Column:
    """One covariate layer.

    A categorical column holds class codes: a missing class is one more code, never NaN, and a class
    unseen in training may turn up at prediction. The two spatial columns are x and y in metres.
    ``source`` (the job's covariate), ``attribute`` (slope, amplitude, ...) and ``octave`` (the
    pyramid level) say which layers are kin.
    """

    name: str
    role: Role = "numeric"
    source: str = ""
    attribute: str = ""
    octave: float = 0.0


@dataclass(frozen=True, eq=False)
class Training:
    """Samples of one property at one depth, with their covariates. Nothing in it is missing.

    Attributes:
        X: float64 (n, d). The spatial columns, if any, come last.
        y: (n,) on the property's own scale.
        columns: the meaning of each of the d columns.
        groups: int (n,). Rows with one label must share any inner fold. None: each row is alone.
        error: (n,) known measurement sd, on the scale of y. None: unknown.
        bounds: the least and the greatest value that the property can take.
    """

    X: np.ndarray
    y: np.ndarray
    columns: tuple[Column, ...]
    groups: np.ndarray | None = None
    error: np.ndarray | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def group_numbers(self) -> np.ndarray:
        """Each row's group, (n,), numbered from 0 without gaps."""
        if self.groups is None:
            return np.arange(len(self.y))
        return np.unique(self.groups, return_inverse=True)[1]

    def take(self, rows: np.ndarray) -> "Training":
        """The table of some rows, given as indices or as a mask."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            error=None if self.error is None else self.error[rows],
        )

    def select(self, column_indices: Sequence[int] | np.ndarray) -> "Training":
        """The table of some columns, in the order given."""
        chosen = [int(index) for index in column_indices]
        return replace(self, X=self.X[:, chosen], columns=tuple(self.columns[i] for i in chosen))

    def indices(self, role: Role) -> np.ndarray:
        """The positions of the columns that play a role."""
        return np.flatnonzero([column.role == role for column in self.columns])
