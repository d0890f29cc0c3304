"""Functions of several mapped properties, with uncertainty that respects their correlated errors.

The properties' own distributions are tied together by a Gaussian copula, and the function is
evaluated on one fixed set of quasi-random points. So a cell's result depends on that cell alone.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

import numpy as np
import scipy  # its parts load on first use

from cloudmap.errors import InputError
from cloudmap.models.predictor import Distribution
from cloudmap.models.tabulated import Tabulated, interpolate_rows

POINTS = 512
MOST_INPUTS = 32
BATCH = 64
KNOTS = np.linspace(-3.6, 3.6, 49)


def propagate(
    function: Callable[[np.ndarray], np.ndarray | Sequence[np.ndarray]],
    inputs: Sequence[Distribution],
    correlation: np.ndarray,
) -> list[Tabulated]:
    """The distribution of each output of a function of k inputs, at the same n places.

    ``function`` maps a (k, ...) array of values to a sequence of outputs, elementwise, such as
    ``lambda ph: [ph[0] - ph[1]]``. ``correlation`` is (k, k), from ``error_correlation``. All outputs
    come from the same draws, so parts that sum to 100 have means that do. A place where an output is
    not finite for some draw, such as the logarithm of a value that may be zero, is NaN in it.
    """
    k = len(inputs)
    if not 0 < k <= MOST_INPUTS:
        raise InputError(f"A derived map has {k} inputs. Give it from 1 to {MOST_INPUTS}.")
    # Each input's draws are a fixed blend of its quantiles at the knots: one matrix product.
    positions = np.interp(_root(correlation) @ _normal_points(k), KNOTS, np.arange(len(KNOTS)))
    blend = np.stack([interpolate_rows(np.eye(len(KNOTS)), row).T for row in positions])
    tables = np.stack([each.quantile(scipy.special.ndtr(KNOTS)).T for each in inputs])
    n = tables.shape[1]
    results: list[Tabulated] = []
    with np.errstate(all="ignore"):
        for start in range(0, max(n, 1), BATCH):
            places = slice(start, start + BATCH)
            outputs = function(tables[:, places] @ blend)
            results = results or [Tabulated.empty(n) for _ in outputs]
            for result, output in zip(results, outputs, strict=True):
                draws = np.array(output, float)
                draws[~np.isfinite(draws.sum(axis=1))] = np.nan
                result.put(places, Tabulated.of_draws(draws, draws.mean(axis=1)))
    return results


def _root(correlation: np.ndarray) -> np.ndarray:
    """A matrix L with LLᵀ = correlation, or the nearest valid one if pairs contradict each other."""
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T
    return root / np.linalg.norm(root, axis=1, keepdims=True)


@cache
def _normal_points(k: int) -> np.ndarray:
    """(k, POINTS) even points of a standard normal, with exactly its mean and covariance.

    They are a symmetric Korobov lattice: of those tried, the one that looks most normal from 32
    fixed directions.
    """
    odd = np.arange(1, 2 * POINTS, 2)
    scores = scipy.special.ndtri(odd / (2 * POINTS))
    directions = np.random.default_rng(0).normal(size=(32, k))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    def lattice(generator: int) -> np.ndarray:
        powers = [pow(generator, axis, 2 * POINTS) for axis in range(k)]
        return scores[np.outer(powers, odd) // 2 % POINTS]

    def misfit(points: np.ndarray) -> float:
        return np.square(np.sort(directions @ points) - scores).sum()

    points = min(map(lattice, range(1, POINTS // 2, 2)), key=misfit)
    return np.linalg.solve(np.linalg.cholesky(points @ points.T / POINTS), points)


def error_correlation(pits: Sequence[np.ndarray], sites: Sequence[np.ndarray]) -> np.ndarray:
    """The (k, k) correlation of k properties' held-out errors, as normal scores.

    For each property, ``pits`` holds ``HeldOut.pit`` and ``sites`` each row's site. Each pair is
    compared at the m sites that it shares, by rank, so that one wild error cannot decide it. The
    estimate shrinks with few sites, by (m − 3)/(m − 2) on Fisher's scale, to 0 at three or fewer.
    """
    by_site = [_site_means(*pair) for pair in zip(pits, sites, strict=True)]
    correlation = np.eye(len(by_site))
    for i, j in combinations(range(len(by_site)), 2):
        shared, *rows = np.intersect1d(by_site[i][0], by_site[j][0], return_indices=True)
        a, b, m = by_site[i][1][rows[0]], by_site[j][1][rows[1]], len(shared)
        if m > 3 and np.ptp(a) and np.ptp(b):
            r = np.corrcoef(_normal_scores(a), _normal_scores(b))[0, 1].clip(-0.9999, 0.9999)
            correlation[i, j] = correlation[j, i] = np.tanh(np.arctanh(r) * (m - 3) / (m - 2))
    root = _root(correlation)
    return root @ root.T


def _site_means(values: np.ndarray, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.isfinite(values)
    labels, site = np.unique(sites[known], return_inverse=True)
    return labels, np.bincount(site, values[known]) / np.bincount(site)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return scipy.special.ndtri((np.cumsum(ties) - ties / 2) / len(values))[which]
