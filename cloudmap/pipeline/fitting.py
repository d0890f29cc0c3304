"""The tasks of the fit stage, as workers run them. Each reads and writes results by address."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cloudmap.models.baseline import fit_baseline
from cloudmap.models.learner import Learner, summarise, unpack
from cloudmap.models.predictor import Predictor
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
class Fit:
    """Fit on the rows ``train``, and score on the rows ``test``, if there are any.

    ``keep`` stores the model; ``explain`` adds the importance of each column.
    """

    table: StoredTable
    learner: Learner
    train: NDArray[np.intp]
    test: NDArray[np.intp]
    levels: tuple[float, ...]
    keep: bool
    explain: bool

    def run(self) -> dict[str, NDArray]:
        table = self.table.get()
        training = table.take(self.train)
        predictor = self.learner.fit(training)
        results = nest(model=self.learner.pack(predictor)) if self.keep else {}
        results["summary"] = np.array(json.dumps(summarise(predictor, table.columns)))
        if len(self.test):
            for name, model in (("held", predictor), ("baseline", fit_baseline(training))):
                predicted = model.predict(table.X[self.test][:, list(model.columns)])
                results |= nest(
                    **{name: vars(HeldOut.of(predicted, table.y[self.test], self.levels))}
                )
        if self.explain:
            results |= nest(
                importance=permutation_importance(predictor, table, self.test).to_arrays()
            )
        return results


@dataclass(frozen=True, eq=False)
class Delimit:
    """Find the area of applicability of a target's model."""

    table: StoredTable
    train: NDArray[np.intp]
    folds: NDArray[np.intp]
    importance: NDArray[np.float64]

    def run(self) -> dict[str, NDArray]:
        from cloudmap.validation.applicability import fit_applicability

        area = fit_applicability(self.table.get().take(self.train), self.folds, self.importance)
        return nest(applicability=area.to_arrays())


def held_out(results: Mapping[str, NDArray], name: str = "held") -> HeldOut:
    return HeldOut(**part(results, name))


@lru_cache(maxsize=32)
def load_model(stored: Stored) -> Predictor:
    """A fit's model. Its key names its content, so a worker loads it once."""
    return unpack(part(stored.get(), "model"))
