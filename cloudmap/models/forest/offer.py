"""Which columns each tree may split on."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cloudmap.models.forest.predictor import ANGLES
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.training import Training

LEAST_QUOTA = 10


@dataclass(frozen=True, eq=False)
class Offer:
    """Every tree gets the columns ``always``, and ``quota`` drawn from each of the ``crowds``.

    A hundred layers of one DEM would crowd a few other covariates out of every split. So with random
    splits a tree sees √n layers of any one source. ``spatial`` holds x and y if they get slanted
    axes, which are numbered after the table's own columns.
    """

    spatial: np.ndarray
    always: np.ndarray
    crowds: list[np.ndarray]
    quota: int

    @classmethod
    def of(cls, training: Training, settings: ForestSettings) -> Self:
        spatial = training.indices("spatial")
        spatial = spatial if settings.oblique and len(spatial) == 2 else spatial[:0]
        slanted = [""] * len(ANGLES) * bool(len(spatial))
        sources = np.array([column.source for column in training.columns] + slanted)
        quota = max(LEAST_QUOTA, math.isqrt(len(training.y)))
        names, counts = np.unique(sources, return_counts=True)
        crowded = names[(counts > quota) & (names != "") & (settings.splits == "random")]
        always = np.flatnonzero(~np.isin(sources, crowded))
        return cls(spatial, always, [np.flatnonzero(sources == name) for name in crowded], quota)

    @property
    def width(self) -> int:
        """How many columns a tree gets."""
        return len(self.always) + self.quota * len(self.crowds)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One tree's columns."""
        drawn = (rng.permutation(crowd)[: self.quota] for crowd in self.crowds)
        return np.concatenate([self.always, *drawn])
