"""Covariate selection by simulated annealing, with each covariate's information value.

After Ballabio et al. (2019). A step adds or removes one covariate and scores the subset by the
Gaussian process's closed-form held-out error, so it costs one factorisation and no refit. Searches
are independent: run ``anneal`` for each index, anywhere, then ``combine`` them. Selection is part
of fitting, so validation must repeat it in each fold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.process.blocks import scattered_blocks
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.posterior import exact_posterior, whitener
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.models.process.tuning import places_of, tune
from cloudmap.models.training import Column, Training

#: A search learns from about this many samples at most, and is checked on as many.
MOST_SAMPLES = 600
# In units of log likelihood: the first and last temperature, and what keeping a covariate costs.
_HOT, _COLD, _RENT = 1.0, 0.1, 0.25


@dataclass(frozen=True)
class SelectionSettings:
    """Each of the ``searches`` sets one fold aside, and tries each covariate ``sweeps`` times."""

    searches: int = 5
    sweeps: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        if self.searches < 2 or self.sweeps < 2:
            raise InputError(f"Selection needs 2 or more searches and sweeps, not {self}.")


@dataclass(frozen=True, eq=False)
class Selection:
    """What one search, or several together, found about each of d columns.

    Attributes:
        frequency: (d,) the share of the later steps in which the column was in. Coordinates always
            are.
        information: (d,) the mean rise in RMSE without the column, over the steps that added or
            removed it, as a share of the target's sd. It is measured on samples that the search did
            not see, so it scatters about zero for a useless column. Coordinates have 0.
    """

    frequency: np.ndarray
    information: np.ndarray

    def kept(self, columns: Sequence[Column]) -> tuple[int, ...]:
        """The indices to keep: those in for half of the time, and at least one covariate."""
        kept = self.frequency >= 0.5
        if (free := _free(columns)).size:
            kept[free[self.frequency[free].argmax()]] = True
        return tuple(np.flatnonzero(kept).tolist())


def combine(searches: Sequence[Selection]) -> Selection:
    """A vote. One search's best subset fits the noise of its samples; what most keep does less."""
    return Selection(
        np.mean([search.frequency for search in searches], axis=0),
        np.mean([search.information for search in searches], axis=0),
    )


def anneal(
    training: Training, process: ProcessSettings, settings: SelectionSettings, index: int
) -> Selection:
    """Search number ``index``, from 0 to ``settings.searches`` − 1. A pure function."""
    rng = np.random.default_rng([settings.seed, index])
    judge = _Judge(*_split(training, settings, index, rng), process)
    free, width = _free(training.columns), len(training.columns)
    chosen = np.ones(width, dtype=bool)
    chosen[rng.permutation(free)[len(free) // 2 + 1 :]] = False
    energy, error = judge.score(chosen)
    frequency, information = np.zeros(width), np.zeros(width)
    for sweep, temperature in enumerate(np.geomspace(_HOT, _COLD, settings.sweeps)):
        for column in rng.permutation(free):
            trial = chosen.copy()
            trial[column] ^= True
            trial_energy, trial_error = judge.score(trial)
            information[column] += (trial_error - error) * (1 if chosen[column] else -1)
            if trial_energy - energy < temperature * rng.exponential():
                chosen, energy, error = trial, trial_energy, trial_error
        frequency += chosen * (sweep >= settings.sweeps // 2)
    return Selection(frequency / math.ceil(settings.sweeps / 2), information / settings.sweeps)


class _Judge:
    """Scores subsets of columns under hyperparameters that were fitted once, with all of them."""

    def __init__(self, inside: Training, aside: Training, process: ProcessSettings) -> None:
        self.tuned = tune(inside, process)
        self.seen, self.points = self.tuned.observe(inside), self.tuned.features.encode(aside.X)
        # Values beyond the search's own range may be outside its transform's domain.
        self.values = self.tuned.transform.forward(aside.y.clip(inside.y.min(), inside.y.max()))
        self.spread = self.seen.points.var(axis=0)
        self.groups = len(np.unique(self.seen.groups))

    def score(self, chosen: np.ndarray) -> tuple[float, float]:
        """The energy, from the held-out error within the search, and the RMSE on the fold aside."""
        kernel = self._kernel(chosen[self.tuned.features.owners])
        posterior = exact_posterior(whitener(kernel, self.tuned.noise, self.seen), self.seen)
        misfit = self.groups / 2 * math.log(np.mean(posterior.residuals**2) + 1e-12)
        errors = self.values - kernel.covariance(self.points, self.seen.points) @ posterior.weights
        return misfit + _RENT * chosen.sum(), math.sqrt(np.mean(errors**2))

    def _kernel(self, used: np.ndarray) -> Kernel:
        """The features left share the distance of those removed, as they would after a refit."""
        terms = []
        for term in self.tuned.kernel.terms:
            shares = term.rates**2 * self.spread
            growth = math.sqrt(shares.sum() / (shares @ used or 1))
            terms.append(replace(term, rates=term.rates * used * min(growth, 3)))
        return Kernel(tuple(terms))


def _free(columns: Sequence[Column]) -> np.ndarray:
    return np.flatnonzero([column.role != "spatial" for column in columns])


def _split(
    training: Training, settings: SelectionSettings, index: int, rng: np.random.Generator
) -> tuple[Training, Training]:
    """The samples of a search and its fold aside. No group is in both."""
    group = training.group_numbers
    if (count := group.max() + 1) < 2 * settings.searches:
        raise InputError(
            f"Selection with {settings.searches} searches needs {2 * settings.searches} sites, and "
            f"has {count}. Turn it off."
        )
    folds = np.random.default_rng(settings.seed).permutation(count) % settings.searches
    inside = training.take(folds[group] != index)
    aside = rng.permutation(np.flatnonzero(folds[group] == index))[:MOST_SAMPLES]
    seen = scattered_blocks(places_of(inside), MOST_SAMPLES, rng)[0]
    return inside.take(seen), training.take(aside)
