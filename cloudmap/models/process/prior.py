"""What is believed about the hyperparameters before the data speak.

The log of a column's squared rate is a sum of Gaussian effects: one shared by all columns, one for
its source, one for its attribute, one for its octave, and its own. With few samples the effects
stay near zero and the kernel is nearly isotropic; with many, each column finds its own length.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from cloudmap.models.process.features import varies
from cloudmap.models.process.kernel import Kernel, Term
from cloudmap.models.training import Column, Training

#: The least noise variance, as a share of the samples': it keeps duplicate points factorable.
NOISE_FLOOR = 1e-6
SPATIAL_NU = 0.5

# The sds of the effects. Soil data of a few hundred sites overfit if these are much larger.
_SOURCE, _ATTRIBUTE, _OCTAVE, _OWN = 0.7, 0.4, 0.6, 0.55


@dataclass(frozen=True, eq=False)
class Prior:
    """log parameters = origin + effects · θ, with θ standard normal.

    Attributes:
        shapes: a term of unit variance and unit rates for each of the kernel's terms.
        origin: (p,) in the order of ``Deviance``.
        effects: (p, q).
    """

    shapes: tuple[Term, ...]
    origin: np.ndarray
    effects: np.ndarray

    def realise(self, theta: np.ndarray) -> tuple[Kernel, float]:
        """The kernel and the noise variance at θ."""
        values = np.exp(np.clip(self.origin + self.effects @ theta, -30, 30))
        terms, start = [], 0
        for shape in self.shapes:
            stop = start + 1 + len(shape.active)
            rates = np.zeros(len(shape.rates))
            rates[shape.active] = np.sqrt(values[start + 1 : stop])
            terms.append(Term(float(values[start]), shape.nu, rates))
            start = stop
        return Kernel(tuple(terms)), float(values[-1]) + NOISE_FLOOR

    def loosened(self, factor: float) -> "Prior":
        """The same prior with the sds of the rates and the noise multiplied by a factor.

        The terms' variances keep theirs: a huge variance at a huge length scale predicts no better,
        and needs float64.
        """
        factors = [[1.0] + [factor] * len(shape.active) for shape in self.shapes] + [[factor]]
        return replace(self, effects=np.concatenate(factors)[:, None] * self.effects)


def make_prior(training: Training, owners: np.ndarray, form: str, nu: float) -> Prior:
    """The prior of one form of kernel, over features that come from the columns ``owners``."""
    live = varies(training.X)[owners]
    spatial = live & np.isin(owners, training.indices("spatial"))
    if form == "per-covariate":
        # x and y count as one column, so that the map does not depend on where north is.
        kin = np.where(spatial, owners[spatial].min(initial=len(training.columns)), owners)
        columns, column_of = np.unique(kin[live], return_inverse=True)
        shares, contrasts = _hierarchy([training.columns[j] for j in columns])
        parts = [_term(nu, live, 0.7, 0.5 * shares[column_of], 1.5, contrasts[column_of])]
        if spatial.any():
            # It starts with a length of about twice the spacing of evenly spread samples.
            parts.append(_term(SPATIAL_NU, spatial, 0.15, len(training.y) / 50, 2.0))
    else:
        even = 0.5 / max(len(set(owners[live])), 1)
        parts = [_term(nu, live, 0.7, even, 3.0)]
        if form == "two-matern":
            parts.append(_term(nu, live, 0.15, 25 * even, 3.0))
    shapes, origins, effects = zip(*parts, strict=True)
    return Prior(shapes, np.concatenate([*origins, [math.log(0.2)]]), block_diag(*effects, [[0.8]]))


def _term(
    nu: float,
    used: np.ndarray,
    variance: float,
    squared_rates: float | np.ndarray,
    rate_sd: float,
    contrasts: np.ndarray | None = None,
) -> tuple[Term, np.ndarray, np.ndarray]:
    """One term's shape, origin and effects."""
    count = int(used.sum())
    origin = np.log(np.concatenate([[variance], np.broadcast_to(squared_rates, count)]))
    by_rate = np.column_stack(
        [np.full(count, rate_sd), *([] if contrasts is None else [contrasts])]
    )
    return Term(1.0, nu, used.astype(float)), origin, block_diag([[1.0]], by_rate)


def _hierarchy(columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's expected share of the squared distance, and its (columns, effects) loadings."""
    sources = [column.source or index for index, column in enumerate(columns)]
    sizes = Counter(sources)
    # A hundred layers of one DEM know more than one layer does, but not a hundred times more.
    shares = np.array([sizes[source] ** -0.6 for source in sources])
    pairs = list(zip(sources, columns, strict=True))
    layered = np.array([sizes[source] > 1 for source in sources])[:, None]
    loadings = [
        _SOURCE * _indicators(sources),
        _ATTRIBUTE * _indicators([(source, c.attribute) for source, c in pairs]) * layered,
        _OCTAVE * _indicators([(source, math.floor(c.octave)) for source, c in pairs]) * layered,
        _OWN * np.eye(len(columns)),
    ]
    return shares / shares.sum(), _merge_alike(np.hstack(loadings))


def _indicators(labels: Sequence[Hashable]) -> np.ndarray:
    """(labels, distinct labels) membership."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.eye(len(numbers))[[numbers[label] for label in labels]]


def _merge_alike(loadings: np.ndarray) -> np.ndarray:
    """The same prior with fewer effects: those on the same columns become one."""
    if not loadings.size:
        return loadings
    patterns, alike = np.unique(loadings > 0, axis=1, return_inverse=True)
    return patterns * np.sqrt(np.bincount(alike.ravel(), loadings.max(axis=0) ** 2))
