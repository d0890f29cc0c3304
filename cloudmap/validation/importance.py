"""Permutation importance on held-out samples, for any model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cloudmap.models.predictor import Predictor
from cloudmap.models.training import Column, Training

BUDGET = 20_000
MOST_SHUFFLES = 10
COORDINATES = "coordinates"


@dataclass(frozen=True, eq=False)
class Importance:
    """The rise in held-out mean squared error when covariates take another sample's values.

    ``by_column`` is (d,), and 0 for a column that the model does not use. ``by_source`` and
    ``by_octave`` follow ``sources`` and ``octaves``. Their layers are swapped together, so layers
    that stand in for each other still count. ``n`` is the number of held-out samples.
    """

    sources: tuple[str, ...]
    octaves: tuple[float, ...]
    n: int
    by_column: np.ndarray
    by_source: np.ndarray
    by_octave: np.ndarray

    @classmethod
    def pool(cls, parts: Sequence["Importance"]) -> Self:
        """The mean over the folds of one table, weighted by their sizes."""
        sizes = [part.n for part in parts]
        means = (
            np.array(sizes) @ [getattr(part, field.name) for part in parts] / sum(sizes)
            for field in fields(cls)[3:]
        )
        return cls(parts[0].sources, parts[0].octaves, sum(sizes), *means)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, fit for an npz file without pickle."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        sources, octaves, n, *rises = (arrays[field.name] for field in fields(cls))
        return cls(tuple(sources.tolist()), tuple(octaves.tolist()), int(n), *rises)


def permutation_importance(
    predictor: Predictor,
    table: Training,
    held_out: np.ndarray,
    budget: int = BUDGET,
    seed: int = 0,
) -> Importance:
    """Importance on the rows ``held_out`` (indices or a mask) of a table, unseen by the predictor.

    At most ``budget`` rows are predicted (but one for each column, source and octave at least). A
    large fold is sampled to fit, and a small one is shuffled up to ten times. The swapped values
    come from the whole table, so that a spatial fold or a single site has some to draw on.
    """
    sources, octaves = _kin(table.columns)
    sets = [*([i] for i in range(len(table.columns))), *sources.values(), *octaves.values()]
    position = {column: i for i, column in enumerate(predictor.columns)}
    swaps = [tuple(position[c] for c in columns if c in position) for columns in sets]
    distinct = {(), *swaps}
    rng = np.random.default_rng(seed)
    fold = rng.permutation(np.arange(len(table.y))[held_out])
    rows = np.resize(fold, max(1, min(budget // len(distinct), MOST_SHUFFLES * len(fold))))
    donors = np.resize(rng.permutation(len(table.y)), len(rows))
    own, other = (table.X[chosen][:, list(predictor.columns)] for chosen in (rows, donors))

    def error(swap: tuple[int, ...]) -> float:
        X = own.copy()
        X[:, swap] = other[:, swap]
        return float(np.mean((predictor.predict(X).mean() - table.y[rows]) ** 2))

    errors = {swap: error(swap) for swap in distinct}
    rises = np.array([errors[swap] - errors[()] for swap in swaps])
    parts = np.split(rises, np.cumsum([len(table.columns), len(sources)]))
    return Importance(tuple(sources), tuple(octaves), len(fold), *parts)


def _kin(columns: Sequence[Column]) -> tuple[dict[str, list[int]], dict[float, list[int]]]:
    """Columns by source, and by octave among the sources that have more than one."""
    sources, octaves = defaultdict(list), defaultdict(list)
    for i, column in enumerate(columns):
        sources[COORDINATES if column.role == "spatial" else column.source or column.name].append(i)
    for members in sources.values():
        if len({columns[i].octave for i in members}) > 1:
            for i in members:
                octaves[columns[i].octave].append(i)
    return sources, dict(sorted(octaves.items()))
