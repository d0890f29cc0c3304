"""Empirical variograms and fitted models, with the conventions of gstat (Pebesma 2004)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.optimize import brentq, minimize_scalar, nnls
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv

from cloudmap.errors import InputError, suggest

Shape = Literal["spherical", "exponential", "matern"]
SHAPES: tuple[Shape, ...] = get_args(Shape)
SMOOTHNESSES = (0.3, 0.5, 0.8, 1.0, 1.5, 2.0, 2.5, 3.5, 5.0)
LEAST_BINS = 3
PAIRS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class EmpiricalVariogram:
    """For each bin that holds pairs: their count N, mean distance, and γ = Σ(Δvalue)²/2N."""

    pairs: np.ndarray
    distance: np.ndarray
    semivariance: np.ndarray
    cutoff: float


@dataclass(frozen=True)
class VariogramModel:
    """γ(d) = nugget + partial_sill · f(d/range), for d > 0.

    spherical: f(u) = 1.5u − 0.5u³ up to u = 1; exponential: 1 − exp(−u);
    matern: 1 − 2^(1−ν) u^ν K_ν(u)/Γ(ν). ``misfit`` is the weighted sum of squares of the fit.
    """

    shape: Shape
    nugget: float
    partial_sill: float
    range: float
    nu: float = 0.5
    misfit: float = 0.0

    def __call__(self, distance: np.ndarray) -> np.ndarray:
        """The semivariance at each distance; at zero, its limit, the nugget."""
        return self.nugget + self.partial_sill * _rise(self.shape, distance / self.range, self.nu)

    @property
    def practical_range(self) -> float:
        """Where the sill is reached: exactly if spherical, else to 95% of the partial sill."""
        if self.shape == "spherical":
            return self.range
        return self.range * brentq(lambda u: _rise(self.shape, u, self.nu) - 0.95, 1e-9, 100)


def _rise(shape: Shape, u: np.ndarray, nu: float) -> np.ndarray:
    if shape == "spherical":
        u = np.minimum(u, 1)
        return 1.5 * u - 0.5 * u**3
    if shape == "exponential":
        return -np.expm1(-u)
    u = np.maximum(u, 1e-15)
    return 1 - 2 ** (1 - nu) / gamma(nu) * u**nu * kv(nu, u)


def empirical_variogram(
    xy: np.ndarray, values: np.ndarray, cutoff: float | None = None, bins: int = 15
) -> EmpiricalVariogram:
    """Bin all pairs of (n, 2) points by distance, up to a third of their bounding box's diagonal.

    Bins are of equal width and include their upper edge. Rows with a NaN are left out. Memory does
    not grow with the number of pairs.
    """
    known = np.isfinite(values) & np.isfinite(xy).all(axis=1)
    xy, values = np.asarray(xy[known], float), np.asarray(values[known], float)
    if len(xy) < 2 or not np.ptp(xy, axis=0).any():
        raise InputError("A variogram needs values at 2 or more places. Add samples elsewhere.")
    if cutoff is None:
        cutoff = 0.33333 * float(np.hypot(*np.ptp(xy, axis=0)))
    if not cutoff > 0 or bins < 1:
        raise InputError(f"A variogram has cutoff {cutoff} and {bins} bins. Make both positive.")
    totals = np.zeros((3, bins))
    for distance, difference in _pairs_within(xy, values, cutoff):
        index = (np.ceil(distance / (cutoff / bins)).astype(np.intp) - 1).clip(0, bins - 1)
        totals += [np.bincount(index, w, bins) for w in (None, distance, difference**2)]
    pairs, distance, squares = totals[:, totals[0] > 0]
    return EmpiricalVariogram(pairs.astype(int), distance / pairs, squares / (2 * pairs), cutoff)


def _pairs_within(
    xy: np.ndarray, values: np.ndarray, cutoff: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Distances and differences of each close pair, once. Sorting skips most of the far ones."""
    axis = np.ptp(xy, axis=0).argmax()
    order = np.argsort(xy[:, axis])
    xy, values = xy[order], values[order]
    reach = np.searchsorted(xy[:, axis], xy[:, axis] + cutoff, "right")
    step = max(1, PAIRS_AT_ONCE // len(xy))
    for start in range(0, len(xy), step):
        rows = slice(start, start + step)
        later = slice(start, reach[rows][-1])
        distance = cdist(xy[rows], xy[later])
        close = distance <= cutoff
        close[:, :step] = np.triu(close[:, :step], 1)
        yield distance[close], (values[rows, None] - values[later])[close]


def fit_variogram(
    empirical: EmpiricalVariogram, shape: Shape = "spherical", nu: float | None = None
) -> VariogramModel:
    """Minimise Σ (N/d²)(γ − model)², with nugget and partial sill not negative.

    The two are linear, so only the range is searched, over its whole span up to 100 cutoffs: there
    are no starting values to get wrong. A Matérn without ``nu`` takes the best of 0.3 to 5.
    """
    if shape not in SHAPES:
        raise InputError(f"Unknown variogram model {shape!r}. {suggest(shape, SHAPES)}")
    if np.count_nonzero(empirical.distance) < LEAST_BINS:
        raise InputError(
            f"Fewer than {LEAST_BINS} variogram bins hold pairs. Add samples or raise the cutoff."
        )
    smoothnesses = SMOOTHNESSES if shape == "matern" and nu is None else (nu or 0.5,)
    return min((_fit_range(empirical, shape, s) for s in smoothnesses), key=lambda m: m.misfit)


def _fit_range(empirical: EmpiricalVariogram, shape: Shape, nu: float) -> VariogramModel:
    apart = empirical.distance > 0
    distance = empirical.distance[apart]
    root_weight = np.sqrt(empirical.pairs[apart]) / distance
    target = root_weight * empirical.semivariance[apart]

    def at(log_range: float) -> VariogramModel:
        length = float(np.exp(log_range))
        design = np.column_stack([root_weight, root_weight * _rise(shape, distance / length, nu)])
        (nugget, sill), residual = nnls(design, target)
        return VariogramModel(shape, float(nugget), float(sill), length, nu, residual**2)

    grid = np.linspace(np.log(distance[0] / 10), np.log(100 * empirical.cutoff), 80)
    best = int(np.argmin([at(point).misfit for point in grid]))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return at(minimize_scalar(lambda x: at(x).misfit, bounds=bracket, options={"xatol": 1e-8}).x)


def practical_range(xy: np.ndarray, values: np.ndarray) -> float:
    """The distance beyond which (n,) values at (n, 2) points are unrelated, in the points' unit.

    It is the range of a fitted spherical model. Where that says nothing (no sill within the cutoff,
    no spatial structure, too few pairs) it is the cutoff, and 0 for values at a single place.
    """
    try:
        empirical = empirical_variogram(xy, values)
    except InputError:
        return 0.0
    if np.count_nonzero(empirical.distance) < LEAST_BINS:
        return empirical.cutoff
    model = fit_variogram(empirical)
    first, last = model(empirical.distance[[0, -1]])
    return min(model.range, empirical.cutoff) if first < 0.95 * last else empirical.cutoff
