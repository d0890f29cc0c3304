"""How one model of a sequence is fitted, and made to predict samples that it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.models.training import Training
from cloudmap.validation.folds import random_folds

FULL_TREES, LEAST_TREES = 500, 100
TREE_SAMPLES = 65_000
"""Trees × samples of an out-of-bag forest. More samples average its noise out as more trees would."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out predictions, (repeat, sample), with the ``mtry`` that gave them (0 for the process).

    ``folds`` has the same shape; without cross-validation it is all zero.
    """

    predicted: np.ndarray
    folds: np.ndarray
    mtry: int


@dataclass(frozen=True)
class Protocol:
    """By default one forest, scored out of bag with whole sites left out.

    Attributes:
        process: use this Gaussian process instead; without ``folds`` it leaves out each site in
            closed form.
        folds: cross-validate, ``repeats`` times. The forest's mtry is then the best of
            ``mtry_grid`` on those same folds, as in Rentschler et al. (2022): slightly optimistic.
        trees: None is 500 in cross-validation, and from 500 down to 100 out of bag.
    """

    process: ProcessSettings | None = None
    folds: int | None = None
    repeats: int = 1
    trees: int | None = None
    seed: int = 0

    def run(self, table: Training) -> Trial:
        """Tables of the same rows get the same bags and folds, so their errors can be paired."""
        n, width = table.X.shape
        if self.folds is None:
            mtry = 0 if self.process else max(width // 3, 1)
            return Trial(self._without_refits(table, mtry)[None], np.zeros((1, n), np.intp), mtry)
        groups = table.group_numbers
        folds = np.array(
            [random_folds(groups, self.folds, self.seed + i) for i in range(self.repeats)]
        )
        trials = (
            Trial(np.array([self._refitted(table, own, mtry) for own in folds]), folds, mtry)
            for mtry in ([0] if self.process else mtry_grid(width))
        )
        return min(trials, key=lambda trial: np.mean((trial.predicted - table.y) ** 2))

    def _without_refits(self, table: Training, mtry: int) -> np.ndarray:
        if self.process:
            from cloudmap.models.process.fit import train_process

            return train_process(table, self.process).held_out.mean()
        from cloudmap.models.forest.fit import grow_forest

        trees = int(np.clip(TREE_SAMPLES // len(table.y), LEAST_TREES, FULL_TREES))
        return grow_forest(table, self._forest(trees, mtry)).out_of_bag_mean()

    def _refitted(self, table: Training, folds: np.ndarray, mtry: int) -> np.ndarray:
        predicted = np.empty(len(folds))
        for fold in range(folds.max() + 1):
            held = folds == fold
            predicted[held] = self._predict(table.take(~held), table.X[held], mtry)
        return predicted

    def _predict(self, training: Training, X: np.ndarray, mtry: int) -> np.ndarray:
        if self.process:
            from cloudmap.models.process.fit import fit_process

            return fit_process(training, self.process).predict(X).mean()
        from cloudmap.models.forest.fit import fit_forest

        return fit_forest(training, self._forest(FULL_TREES, mtry)).predict_mean(X)

    def _forest(self, trees: int, mtry: int) -> ForestSettings:
        breimans = ForestSettings(splits="best", oblique=False, seed=self.seed)
        return replace(breimans, trees=self.trees or trees, mtry=mtry)


def mtry_grid(width: int) -> list[int]:
    """The three values that caret tries by default: 2, all columns, and midway.

    >>> mtry_grid(207), mtry_grid(2)
    ([2, 104, 207], [2])
    """
    return sorted({int(value) for value in np.linspace(min(2, width), width, 3)})
