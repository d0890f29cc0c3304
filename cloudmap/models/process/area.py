"""The mean of a property over an area, such as a field or a district, with its uncertainty.

The errors of neighbouring cells are correlated, so neither averaging their sds nor dividing by the
root of their number is right. The interval comes from joint draws of the process.
"""

import numpy as np
from scipy.special import ndtri

from cloudmap.errors import InputError
from cloudmap.models.process.predictor import ProcessPredictor
from cloudmap.models.tabulated import Tabulated

#: Of more cells than this, only an even subset is drawn.
MOST_CELLS = 600
_DRAWS = 2000
# The three-point Gauss-Hermite rule.
_NOISE = ((-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6))


def area_mean(predictor: ProcessPredictor, X: np.ndarray, mean: float | None = None) -> Tabulated:
    """The distribution, at one place, of the average over equal cells X, (n, columns).

    It is on the property's own scale, and describes the soil rather than a measurement: noise
    averages out over an area. It is centred on the average of the map's means. For an area too
    large to pass whole, give an even subset of its cells, and that average as ``mean``.
    """
    if not len(X):
        raise InputError("An area holds no mapped cell. Check that it overlaps the map.")
    if mean is None:
        mean = float(predictor.predict(X).mean().mean())
    rows = X[even_subset(len(X))]
    cells, transform = predictor.predict(rows), predictor.transform
    size = cells.shape.sd(cells.centre)
    latent, noise = size * cells.latent, size * np.sqrt(cells.width**2 - cells.latent**2)
    root = latent[:, None] * _root(_correlation(predictor, rows))
    reach = transform.inverse(cells.centre + size * cells.width) - transform.inverse(
        cells.centre - size * cells.width
    )
    field = cells.centre + _normals(reach / cells.width @ root) @ root.T
    draws = sum(weight * transform.inverse(field + node * noise) for node, weight in _NOISE)
    averages = np.mean(draws, axis=1)
    averages = np.clip(averages + (mean - averages.mean()), transform.lower, transform.upper)
    return Tabulated.of_draws(averages[None], np.array([mean]))


def even_subset(count: int) -> np.ndarray:
    """At most ``MOST_CELLS`` of ``count`` cells in raster order, spread over them all.

    One from each equal run of cells, at a place that moves by the golden ratio: a fixed stride could
    fall into step with the rows and pick one column.
    """
    if count <= MOST_CELLS:
        return np.arange(count)
    runs = np.arange(MOST_CELLS)
    edges = np.arange(MOST_CELLS + 1) * count // MOST_CELLS
    return edges[:-1] + (runs * (5**0.5 - 1) / 2 % 1 * np.diff(edges)).astype(int)


def _correlation(predictor: ProcessPredictor, rows: np.ndarray) -> np.ndarray:
    """Between the errors of the latent field at some rows."""
    first, points = predictor.expansions[0], predictor.features.encode(rows)
    assert first.root is not None
    explained = first.root @ first.kernel.covariance(first.points, points)
    covariance = first.kernel.covariance(points, points) - explained.T @ explained
    sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-12 * first.kernel.variance))
    return covariance / np.outer(sd, sd)


def _root(correlation: np.ndarray) -> np.ndarray:
    """The symmetric square root, which exists even if some cells are copies of others."""
    values, vectors = np.linalg.eigh(correlation)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def _normals(direction: np.ndarray) -> np.ndarray:
    """(draws, k) standard normals that are exact quantiles along the direction that matters most."""
    normals = np.random.default_rng(0).standard_normal((_DRAWS, len(direction)))
    direction = direction / (np.linalg.norm(direction) or 1)
    scores = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    return normals + np.outer(scores - normals @ direction, direction)
