"""A kind of model with its settings, and the stored form of a fitted one."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.predictor import Distribution, Predictor
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.models.training import Column, Training

if TYPE_CHECKING:
    from cloudmap.models.process.predictor import ProcessPredictor

Kind = Literal["gp", "forest", "ensemble"]

VERSION = 6
"""Of the fitting. It is part of every fit's key, so raise it when results change."""
FORMAT = 1
"""Of the stored arrays. Every later release must open this one."""

# Loaded on demand, so that a worker compiles and imports only what its job uses.
_PREDICTORS = {
    "gp": ("cloudmap.models.process.predictor", "ProcessPredictor"),
    "forest": ("cloudmap.models.forest.predictor", "ForestPredictor"),
    "ensemble": ("cloudmap.models.ensemble", "EnsemblePredictor"),
}


@dataclass(frozen=True)
class Learner:
    """Transform, tuning and calibration all happen in ``fit``, and so inside each fold."""

    kind: Kind
    process: ProcessSettings
    forest: ForestSettings

    def fit(self, training: Training, columns: Sequence[int]) -> "Model":
        """Fit on some columns of a table."""
        predictor = self._fit(training.select(columns))
        return Model(self.kind, predictor, tuple(columns[i] for i in predictor.columns))

    def _fit(self, training: Training) -> Predictor:
        if self.kind == "forest":
            from cloudmap.models.forest.fit import fit_forest

            return fit_forest(training, self.forest)
        if self.kind == "ensemble":
            from cloudmap.models.ensemble import fit_ensemble

            return fit_ensemble(training, self.process, self.forest)
        from cloudmap.models.process.fit import fit_process

        return fit_process(training, self.process)


@dataclass(frozen=True, eq=False)
class Model:
    """A predictor of any kind, whose ``columns`` count among all those of the job."""

    kind: str
    predictor: Predictor
    columns: tuple[int, ...]

    def predict(self, X: np.ndarray) -> Distribution:
        return self.predictor.predict(X)

    @property
    def process(self) -> "ProcessPredictor | None":
        """Its Gaussian process, which takes the same columns, unless it is a forest."""
        own: Any = self.predictor
        return None if self.kind == "forest" else own.process if self.kind == "ensemble" else own

    def summary(self, columns: Sequence[Column]) -> dict[str, object]:
        return {
            "kind": self.kind,
            "transform": self.process.transform.name if self.process else "none",
            "covariates": [columns[i].name for i in self.columns],
        }

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {"format": FORMAT, "kind": self.kind, "columns": self.columns}
        return {
            f"model_{name}": np.array(value) for name, value in own.items()
        } | self.predictor.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        if (found := arrays["model_format"]) > FORMAT:
            raise InputError(
                f"The model has format {found}, from a newer cloudmap. Upgrade to open it."
            )
        module, name = _PREDICTORS[kind := str(arrays["model_kind"])]
        predictor = getattr(importlib.import_module(module), name).from_arrays(arrays)
        return cls(kind, predictor, tuple(arrays["model_columns"].tolist()))
