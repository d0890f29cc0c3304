"""A kind of model with its settings, and the stored form of a fitted one."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.predictor import Predictor
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.models.training import Column, Training

Kind = Literal["gp", "forest", "ensemble"]

VERSION = 2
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
    """Everything that is learnt from data happens in ``fit``, and so inside each fold."""

    kind: Kind
    process: ProcessSettings
    forest: ForestSettings

    def fit(self, training: Training) -> Predictor:
        if self.kind == "forest":
            from cloudmap.models.forest.fit import fit_forest

            return fit_forest(training, self.forest)
        if self.kind == "ensemble":
            from cloudmap.models.ensemble import fit_ensemble

            return fit_ensemble(training, self.process, self.forest)
        from cloudmap.models.process.fit import fit_process

        return fit_process(training, self.process)

    def pack(self, predictor: Predictor) -> dict[str, np.ndarray]:
        return {
            "model_format": np.array(FORMAT),
            "model_kind": np.array(self.kind),
            **predictor.to_arrays(),
        }


def summarise(predictor: Predictor, columns: Sequence[Column]) -> dict[str, object]:
    """What a reader would want to know of a fitted model, as JSON values."""
    transform = getattr(getattr(predictor, "process", predictor), "transform", None)
    return {
        "transform": transform.name if transform else "none",
        "covariates": [columns[i].name for i in predictor.columns],
    }


def unpack(arrays: Mapping[str, np.ndarray]) -> Predictor:
    if arrays["model_format"] > FORMAT:
        raise InputError(
            f"The model has format {arrays['model_format']}, from a newer cloudmap. Upgrade to open it."
        )
    module, name = _PREDICTORS[str(arrays["model_kind"])]
    return getattr(importlib.import_module(module), name).from_arrays(arrays)
