"""Choosing the quickest precision at which rounding does not show. Nearly noiseless data need more."""

from dataclasses import dataclass

import numpy as np

from cloudmap.models.process.distribution import WarpedNormal
from cloudmap.models.process.expansion import FEW
from cloudmap.models.process.predictor import ProcessPredictor
from cloudmap.models.training import Training

#: No trial cell's mean or sd may move by more than this share of its sd.
TOLERANCE = 4e-4
#: An sd counts as at least this share of the samples'. Against a bound it falls to nothing.
LEAST_SD = 1e-3
#: With so few samples float64 takes about a microsecond a cell.
_TINY = 50
#: Trial cells start from this many samples.
_ORIGINS = 400
#: From each, one cell lies in each of these ranges of powers of ten of the way to another sample.
#: Floats err most beside a sample, and integers far from all.
_STRIDES = ((-5, -2), (-2, -0.5), (-0.5, 0), (0, 2))
#: Rounding is a matter of luck, so more cells are tried around this many of the worst.
_WORST = 10


def fastest_safe(
    predictor: ProcessPredictor, training: Training, basis: np.ndarray
) -> ProcessPredictor:
    """A float64 predictor in the least precision that trial cells allow.

    ``basis`` holds the rows of the samples that the variance rests on.
    """
    if len(training.y) <= _TINY:
        return predictor
    trial = _Trial(predictor, training, np.random.default_rng(0))
    cells = trial.cells(basis)
    exact, steady = predictor.predict(cells, rows=FEW), True
    lattice = any(each.steps is not None for each in predictor.expansions)
    for precision in ("short", "single", "mixed"):
        # Off a lattice it has the centre of the one before, and each that is tried has to be compiled.
        if precision == "single" and not steady and not lattice:
            continue
        fast = predictor.with_precision(precision)
        found = fast.predict(cells)
        steady = bool((np.abs(found.centre - exact.centre) <= TOLERANCE * exact.width).all())
        if trial.passes(fast, cells, trial.errors(found, exact)):
            return fast
    return predictor


@dataclass(frozen=True, eq=False)
class _Trial:
    exact: ProcessPredictor
    training: Training
    rng: np.random.Generator

    def cells(self, basis: np.ndarray) -> np.ndarray:
        """On, beside, between and far from samples.

        The variance is least, and its rounding shows most, on the basis. That also holds the outliers.
        """
        X, first = self.training.X, basis[: _ORIGINS // 2]
        others = self.rng.permutation(np.setdiff1d(np.arange(len(X)), first))
        origins = X[np.resize(np.r_[first, others], _ORIGINS)]
        return np.vstack([origins, *(self._moved(origins, powers) for powers in _STRIDES)])

    def errors(self, found: WarpedNormal, exact: WarpedNormal) -> np.ndarray:
        """(n,) in sds, on the transformed scale or the property's own, whichever is worse."""
        sd = np.maximum(exact.sd(), LEAST_SD * (self.training.y.std() or 1))
        latent = np.array([found.centre - exact.centre, found.width - exact.width]) / exact.width
        own = np.array([found.mean() - exact.mean(), found.sd() - exact.sd()]) / sd
        return np.abs([*latent, *own]).max(axis=0)

    def passes(self, fast: ProcessPredictor, cells: np.ndarray, errors: np.ndarray) -> bool:
        """Whether the errors are small at these cells, and around the worst of them."""
        if not errors.max() <= TOLERANCE:
            return False
        worst = cells[np.argsort(errors)[-_WORST:]]
        around = self._moved(worst.repeat(FEW // _WORST, axis=0), (-5, -1))
        return self.errors(fast.predict(around), self.exact.predict(around)).max() <= TOLERANCE

    def _moved(self, cells: np.ndarray, powers: tuple[float, float]) -> np.ndarray:
        X, numeric = self.training.X, self.exact.features.numeric
        towards = (X[self.rng.integers(len(X), size=len(cells))] - cells)[:, numeric]
        moved = cells.astype(float)
        moved[:, numeric] += 10 ** self.rng.uniform(*powers, (len(cells), 1)) * towards
        return moved
