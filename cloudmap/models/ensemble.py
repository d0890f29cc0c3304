"""The Gaussian process and the forest, stacked into one calibrated distribution.

The distribution is a mixture of the two, which keeps the forest's spikes at common values (zeros,
texture classes). Weight and calibration come from each sample's predictions without its own group:
the process's in closed form, and the forest's out of the bag. So each model is fitted once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cloudmap.models.forest.fit import grow_forest
from cloudmap.models.forest.predictor import ForestPredictor
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.predictor import Distribution
from cloudmap.models.process.fit import train_process
from cloudmap.models.process.predictor import ProcessPredictor
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.models.tabulated import LEVELS, Tabulated
from cloudmap.models.training import Training

DRAWS = 256
BATCH = 2048
#: The prior sd of the weight about one half. Equal weights are hard to beat with few samples.
WEIGHT_SD = 0.15
#: With this many sites, the calibration goes half as far as their errors ask.
HALF_TRUST = 30


@dataclass(frozen=True, eq=False)
class Stack:
    """How to mix: ``weight`` is the process's share.

    A mixture of two good predictions is too wide. So its quantiles at ``levels`` stand for those at
    ``LEVELS``, and its sd is multiplied by ``sd_factor``.
    """

    weight: float
    levels: np.ndarray = field(default_factory=LEVELS.copy)
    sd_factor: float = 1.0

    def mix(self, process: Distribution, forest: Distribution) -> Tabulated:
        w, count = self.weight, round(self.weight * DRAWS)
        members = (process, count), (forest, DRAWS - count)
        draws = np.vstack([each.quantile((np.arange(m) + 0.5) / m) for each, m in members if m])
        gap = process.mean() - forest.mean()
        variance = w * process.sd() ** 2 + (1 - w) * forest.sd() ** 2 + w * (1 - w) * gap**2
        mixture = Tabulated.of_draws(draws.T.copy(), forest.mean() + w * gap, self.levels)
        return Tabulated(mixture.means, self.sd_factor * np.sqrt(variance), mixture.table)


@dataclass(frozen=True, eq=False)
class EnsemblePredictor:
    """Both models, which take the same columns, and their mixing."""

    process: ProcessPredictor
    forest: ForestPredictor
    stack: Stack

    @property
    def columns(self) -> tuple[int, ...]:
        return self.forest.columns

    def predict(self, X: np.ndarray) -> Tabulated:
        result = Tabulated.empty(len(X))
        for start in range(0, len(X), BATCH):
            rows = slice(start, start + BATCH)
            result.put(
                rows, self.stack.mix(self.process.predict(X[rows]), self.forest.predict(X[rows]))
            )
        return result

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = {
            "process": self.process.to_arrays(),
            "forest": self.forest.to_arrays(),
            "stack": vars(self.stack),
        }
        return {f"{part}.{key}": np.asarray(v) for part in parts for key, v in parts[part].items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        process, forest, stack = (
            {key.removeprefix(part): arrays[key] for key in arrays if key.startswith(part)}
            for part in ("process.", "forest.", "stack.")
        )
        return cls(
            ProcessPredictor.from_arrays(process),
            ForestPredictor.from_arrays(forest),
            Stack(float(stack["weight"]), stack["levels"], float(stack["sd_factor"])),
        )


def fit_ensemble(
    training: Training, process_settings: ProcessSettings, forest_settings: ForestSettings
) -> EnsemblePredictor:
    """Fit both models to a table, and learn how to mix them."""
    process, forest = (
        train_process(training, process_settings),
        grow_forest(training, forest_settings),
    )
    stack = fit_stack(process.held_out, forest.out_of_bag(), training.y, training.groups)
    return EnsemblePredictor(process.predictor, forest.predictor, stack)


def fit_stack(
    process: Distribution, forest: Distribution, y: np.ndarray, groups: np.ndarray | None = None
) -> Stack:
    """Learn the mixing from held-out predictions of (n,) values. Rows with none (NaN) are skipped."""
    known = np.isfinite(process.mean() + forest.mean())
    if not known.any():
        return Stack(0.5)
    group = np.unique(
        (np.arange(len(y)) if groups is None else groups)[known], return_inverse=True
    )[1]
    weight = _weight((y - process.mean())[known], (y - forest.mean())[known], group)
    mixture = Stack(weight).mix(process, forest)
    trust = (group.max() + 1) / (group.max() + 1 + HALF_TRUST)
    levels = np.quantile(_randomised_pit(mixture, y)[known], LEVELS, method="weibull")
    levels[[0, -1]] = 0, 1
    error, variance = np.mean((y - mixture.mean())[known] ** 2), np.mean(mixture.sd()[known] ** 2)
    ratio = float(np.sqrt(error / variance)) if variance > 0 else 1.0
    return Stack(weight, LEVELS + trust * (levels - LEVELS), float(1 + trust * (ratio - 1)))


def _weight(process_errors: np.ndarray, forest_errors: np.ndarray, group: np.ndarray) -> float:
    """The least-squares weight, drawn towards one half by its standard error between groups."""
    gap = forest_errors - process_errors
    pulls, information = np.bincount(group, gap * (process_errors + forest_errors) / 2), gap @ gap
    if not information > 0:
        return 0.5
    shares = pulls / information
    return float(np.clip(0.5 + shares.sum() / (1 + shares @ shares / WEIGHT_SD**2), 0, 1))


def _randomised_pit(predicted: Distribution, y: np.ndarray) -> np.ndarray:
    """Uniform if calibrated, even where a value has a probability of its own."""
    below, through = predicted.cdf(np.nextafter(y, -np.inf)), predicted.cdf(y)
    return below + np.random.default_rng(0).random(len(y)) * (through - below)
