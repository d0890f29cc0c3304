"""The tasks of the fit stage, as workers run them. Each reads and writes results by address."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cloudmap.models.baseline import fit_baseline
from cloudmap.models.learner import Learner, Model
from cloudmap.models.training import Column, Training
from cloudmap.store.shelf import Stored, nest, part
from cloudmap.validation.importance import permutation_importance
from cloudmap.validation.metrics import HeldOut


@dataclass(frozen=True)
class StoredTable:
    """A target's samples in the store."""

    stored: Stored
    columns: tuple[Column, ...]

    @staticmethod
    def arrays(table: Training) -> dict[str, NDArray]:
        known = {} if table.error is None else {"error": table.error}
        return {
            "X": table.X,
            "y": table.y,
            "groups": np.asarray(table.groups),
            "bounds": np.array(table.bounds),
            **known,
        }

    @property
    def key(self) -> str:
        return self.stored.key

    def get(self) -> Training:
        arrays = self.stored.get()
        low, high = arrays["bounds"].tolist()
        return Training(
            arrays["X"],
            arrays["y"],
            self.columns,
            arrays["groups"],
            arrays.get("error"),
            (low, high),
        )


@dataclass(frozen=True, eq=False)
class Subtable:
    """Some rows and columns of a stored table."""

    table: StoredTable
    rows: NDArray[np.intp]
    columns: tuple[int, ...]

    @classmethod
    def of(cls, table: StoredTable, rows: NDArray[np.intp]) -> "Subtable":
        return cls(table, rows, tuple(range(len(table.columns))))

    def get(self) -> Training:
        return self.table.get().take(self.rows).select(self.columns)


@dataclass(frozen=True, eq=False)
class Fit:
    """Fit on part of a table, and score on its rows ``test``, if there are any.

    ``keep`` stores the model; ``explain`` adds the importance of each column.
    """

    training: Subtable
    learner: Learner
    test: NDArray[np.intp]
    levels: tuple[float, ...]
    keep: bool
    explain: bool

    def run(self) -> dict[str, NDArray]:
        table = self.training.table.get()
        training = table.take(self.training.rows)
        model = self.learner.fit(training, self.training.columns)
        results = nest(model=model.to_arrays()) if self.keep else {}
        results["summary"] = np.array(json.dumps(model.summary(table.columns)))
        if len(self.test):
            for name, own in (("held", model), ("baseline", fit_baseline(training))):
                predicted = own.predict(table.X[self.test][:, list(own.columns)])
                results |= nest(
                    **{name: vars(HeldOut.of(predicted, table.y[self.test], self.levels))}
                )
        if self.explain:
            results |= nest(importance=permutation_importance(model, table, self.test).to_arrays())
        return results


@dataclass(frozen=True, eq=False)
class Delimit:
    """Find the area of applicability of a model, among the columns that it uses."""

    training: Subtable
    folds: NDArray[np.intp]
    importance: NDArray[np.float64]

    def run(self) -> dict[str, NDArray]:
        from cloudmap.validation.applicability import fit_applicability

        columns = self.training.columns
        area = fit_applicability(self.training.get(), self.folds, self.importance[list(columns)])
        area = replace(area, columns=tuple(columns[i] for i in area.columns))
        return nest(applicability=area.to_arrays())


def held_out(results: Mapping[str, NDArray], name: str = "held") -> HeldOut:
    return HeldOut(**part(results, name))


@lru_cache(maxsize=32)
def load_model(stored: Stored) -> Model:
    """A fit's model. Its key names its content, so a worker loads it once."""
    return Model.from_arrays(part(stored.get(), "model"))
