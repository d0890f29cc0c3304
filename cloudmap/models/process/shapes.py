"""Learning the form of the errors from held-out samples."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from cloudmap.models.process.distribution import SCORES, Shape, WarpedNormal, hats

_CENTRES = 9
#: With this many sites, a form goes half way from the one it is drawn towards to their own.
_HALF_TRUST = 100
_NORMAL_EXCESS = 0.4174  # E[u − 1.65 | u > 1.65]
#: A value is a heap if at least this share of the sites, and this many, have exactly it.
_HEAP_SHARE, _HEAP_SITES = 0.04, 12
#: Between two heaps the map may not jump, or so would the mean from one cell to the next.
_STEEPEST = 8


def fit_shape(centre: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> Shape:
    """From held-out predictions and standardised errors, (n,). Each site's weights sum to 1.

    Low predictions tend to miss upwards and high ones downwards, so each range has its own form. It
    is drawn towards the form of all the errors, and that towards a normal, as far as sites are few.
    """
    normal = SCORES * np.sqrt((weights @ errors**2 + 2) / (weights.sum() + 2))
    overall = _towards(normal, errors, weights)
    # The small ramp keeps the centres apart where many predictions are equal.
    ramp = np.linspace(0, 1, _CENTRES)
    centres = np.quantile(centre, 0.01 + 0.98 * ramp) + 0.02 * (ramp - 0.5)
    forms = [_towards(overall, errors, weights * near, 1.5) for near in hats(centre, centres)]
    return Shape(centres, np.array(forms))


def with_heaps(held_out: WarpedNormal, y: np.ndarray, weights: np.ndarray) -> WarpedNormal:
    """The distribution changed so that each much-repeated value has its share of the probability.

    Such values are detection limits, zeros, and the midpoints of classes judged in the field. A heap
    at either end of the samples becomes a bound.
    """
    values, which = np.unique(y, return_inverse=True)
    sites = np.bincount(which, weights)
    heaped = sites >= max(_HEAP_SHARE * sites.sum(), _HEAP_SITES)
    if not heaped.any() or len(values) == 1:
        return held_out
    transform = replace(
        held_out.transform,
        lower=float(values[0]) if heaped[0] else held_out.transform.lower,
        upper=float(values[-1]) if heaped[-1] else held_out.transform.upper,
    )
    held_out = replace(held_out, transform=transform)
    pool = held_out.quantile((np.arange(40) + 0.5) / 40)
    shares = np.column_stack([sites.cumsum() - sites, sites.cumsum()])[heaped].ravel() / sites.sum()
    before = np.quantile(pool, shares.clip(0, 1))  # Rounding can take a sum of shares past 1.
    # Never all the way: the map must keep rising, or an interval could not end within a heap.
    trust = 0.95 * sites.sum() / (sites.sum() + _HALF_TRUST)
    after = before + trust * (values[heaped].repeat(2) - before)
    ends = np.tile([min(pool.min(), values[0]), max(pool.max(), values[-1])], (2, 1))
    # Beyond the last prediction and the last sample nothing moves.
    inner = np.array([before, after])[:, (before > ends[0, 0]) & (before < ends[0, 1])]
    heaps = np.column_stack([ends[:, 0], inner, ends[:, 1]])
    least = heaps[1] / _STEEPEST
    heaps[0] = least + np.maximum.accumulate(heaps[0] - least)
    heaps[:, -1] = heaps[:, -1].max()
    return replace(held_out, shape=replace(held_out.shape, heaps=heaps))


def _towards(
    usual: np.ndarray, errors: np.ndarray, weights: np.ndarray, worth: float = 1.0
) -> np.ndarray:
    """Weighted quantiles at ``SCORES``, drawn towards ``usual``. A unit of weight is ``worth`` sites.

    Each tail is as long as its errors are on average, so a few wild ones count in the mean.
    """
    order, total = np.argsort(errors), weights.sum() + 1e-9
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) / total
    # A mean over nearby levels is steadier than one order statistic.
    grid = ndtr(SCORES[1:-1, None] + np.linspace(-0.1, 0.1, 21))
    inner = np.interp(grid, ranks, errors[order]).mean(axis=1)
    reach = (SCORES[-1] - SCORES[-2]) / (_NORMAL_EXCESS * total * ndtr(SCORES[1]))
    low = inner[0] - reach * weights @ np.maximum(inner[0] - errors, 0)
    high = inner[-1] + reach * weights @ np.maximum(errors - inner[-1], 0)
    trust = worth * total / (worth * total + _HALF_TRUST)
    return usual + trust * (np.array([low, *inner, high]) - usual)
