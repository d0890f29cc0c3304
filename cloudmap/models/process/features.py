"""From covariate columns to features: numbers of one size, between which distance makes sense."""

from dataclasses import dataclass, replace

import numba
import numpy as np

from cloudmap.models.training import Training

#: Rarer classes than these are treated like a class that no sample has.
MOST_CLASSES = 100
SEGMENTS = 10
# Keeps squared distances finite in float32, even for an undeclared nodata value of 3e38.
_FARTHEST = 1e9


@dataclass(frozen=True, eq=False)
class Features:
    """One feature for each numeric or spatial column, then an indicator for each class.

    A numeric feature is piecewise linear in its column. It goes on rising beyond the samples'
    range, so that a cell unlike any sample is far from all of them.

    Attributes:
        numeric: (p,) indices of the numeric and spatial columns.
        knots: (k + 1, p) column values at which the slope changes.
        slopes: (k, p) between the knots.
        scale: (p,) the column's sd: outside the knots the slope is 1 / scale.
        centre: (p,) subtracted last.
        categorical: (c,) the column of each indicator.
        codes: (c,) the class of each indicator.
    """

    numeric: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray
    scale: np.ndarray
    centre: np.ndarray
    categorical: np.ndarray
    codes: np.ndarray

    @property
    def ranked(self) -> bool:
        """Whether numeric features follow their columns' ranks."""
        return len(self.slopes) > 0

    @property
    def owners(self) -> np.ndarray:
        """(p + c,) the column that each feature comes from."""
        return np.concatenate([self.numeric, self.categorical])

    @property
    def units(self) -> np.ndarray:
        """(p + c,) the size of one unit of each feature, in its column's own unit."""
        return np.concatenate([self.scale, np.ones(len(self.codes))])

    def encode(self, X: np.ndarray) -> np.ndarray:
        """Rows (n, columns) as float64 points (n, p + c)."""
        points = np.empty((len(X), len(self.numeric) + len(self.codes)))
        if not ((self.owners >= 0) & (self.owners < X.shape[1])).all():
            raise ValueError(f"rows of {X.shape[1]} columns lack some that the features need")
        # Writable copies in one layout, because any other would cost a second compilation.
        knots, slopes, centre, codes = map(
            np.copy, (self.knots, self.slopes, self.centre, self.codes)
        )
        rows = np.require(X, float, ["C", "W"])
        _encode(rows, self.owners, knots, slopes, 1 / self.scale, centre, codes, points)
        return points


def fit_features(training: Training, ranked: bool) -> Features:
    """Features with mean 0 and an sd near 1. The two spatial columns share one scale.

    With ``ranked``, a numeric feature follows its column's rank among the samples, so that a few
    extreme cells (a cliff's curvature, a river's catchment) do not set the distance for all others.
    """
    spatial = training.indices("spatial")
    numeric = np.concatenate([training.indices("numeric"), spatial]).astype(np.int64)
    numbers = training.X[:, numeric]
    scale = np.where(varies(numbers), numbers.std(axis=0), 0.0)
    if len(spatial):
        scale[-len(spatial) :] = np.sqrt(np.mean(scale[-len(spatial) :] ** 2))
    scale[scale == 0] = 1.0
    knots = np.tile(numbers.mean(axis=0), (SEGMENTS + 1 if ranked else 1, 1))
    slopes = np.zeros((len(knots) - 1, len(numeric)))
    if ranked:
        bent = np.flatnonzero(varies(numbers)[: len(numeric) - len(spatial)])
        knots[:, bent], slopes[:, bent] = _rank_curves(numbers[:, bent], scale[bent])
    features = Features(numeric, knots, slopes, scale, np.zeros(len(numeric)), *_classes(training))
    return replace(features, centre=features.encode(training.X)[:, : len(numeric)].mean(axis=0))


def varies(X: np.ndarray) -> np.ndarray:
    """(columns,) whether each differs between rows by more than rounding."""
    return np.ptp(X, axis=0) > 1e-12 * np.abs(X).max(axis=0)


def _rank_curves(columns: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots at the deciles, and slopes that give each tenth of the samples an equal rise."""
    knots = np.quantile(np.sort(columns, axis=0), np.linspace(0, 1, SEGMENTS + 1), axis=0)
    widths = np.diff(knots, axis=0)
    # A segment of tied values has no rise. Fading it out, rather than testing for equality, keeps
    # the curve continuous in the data, and rounding noise from being magnified.
    return knots, np.sqrt(12) / SEGMENTS / (widths + 0.01 * sd)


def _classes(training: Training) -> tuple[np.ndarray, np.ndarray]:
    columns, codes = [], []
    for j in training.indices("categorical"):
        found, counts = np.unique(training.X[:, j], return_counts=True)
        kept = np.sort(found[np.argsort(-counts, kind="stable")[:MOST_CLASSES]])
        columns += [j] * len(kept)
        codes += list(kept)
    return np.array(columns, dtype=np.int64), np.array(codes, dtype=float)


@numba.njit(nogil=True, cache=True, fastmath={"nnan", "nsz", "contract"})
def _encode(
    X: np.ndarray,
    owners: np.ndarray,
    knots: np.ndarray,
    slopes: np.ndarray,
    outer_slope: np.ndarray,
    centre: np.ndarray,
    codes: np.ndarray,
    points: np.ndarray,
) -> None:
    last, width = slopes.shape
    numbers = np.empty(width)
    for i in range(len(X)):
        for j in range(len(codes)):
            points[i, width + j] = X[i, owners[width + j]] == codes[j]
        for j in range(width):
            numbers[j] = X[i, owners[j]]
        for j in range(width):
            x = numbers[j]
            beyond = (x - min(max(x, knots[0, j]), knots[last, j])) * outer_slope[j]
            points[i, j] = min(max(beyond, -_FARTHEST), _FARTHEST) - centre[j]
        for k in range(last):
            for j in range(width):
                inside = min(max(numbers[j], knots[k, j]), knots[k + 1, j])
                points[i, j] += (inside - knots[k, j]) * slopes[k, j]
