"""Learning the size of the errors from those made on samples that the process has not seen.

A stationary process expects one size everywhere, but errors are larger in some landscapes than in
others, and often at one end of the property's range.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import solve_triangular

from cloudmap.models.process.distribution import hats
from cloudmap.models.process.inducing import Basis

#: Predicted values, in sds of the samples, between which the error size is interpolated.
LEVELS = np.linspace(-2, 2, 9)
_STRETCH = (0.35, 3.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Corrections to the textbook sd. The defaults change nothing.

    Attributes:
        power: a small variance basis explains too little, so the share of the prior variance that
            it leaves is raised to this power. Far from the data, that share is still 1.
        by_level: the error's size at each of ``LEVELS``, relative to the usual, less one.
    """

    power: float = 1.0
    by_level: np.ndarray = field(default_factory=lambda: np.zeros(len(LEVELS)))

    def stretch(self, centre: np.ndarray, by_place: np.ndarray) -> np.ndarray:
        """(n,) factors on the sd, from the prediction and from the local size of errors."""
        return _factor(np.interp(centre, LEVELS, self.by_level)) * _factor(by_place)


@dataclass(frozen=True, eq=False)
class Errors:
    """Held-out results for n samples: predictions, standardised errors and group labels."""

    centre: np.ndarray
    standard: np.ndarray
    groups: np.ndarray


def calibrate(errors: Errors, basis: Basis) -> tuple[Calibration, np.ndarray, np.ndarray]:
    """The calibration; the basis's weights for the local size of errors; each sample's stretch.

    A sample's stretch is found without its own group, so that the shape is not flattered.
    """
    design = hats(errors.centre, LEVELS).T @ _smooth_curves()
    bends, by_level = _smooth_sizes(design, errors.standard, errors.groups)
    stretch = _factor(by_level)
    loadings, by_place = _smooth_sizes(basis.loadings, errors.standard / stretch, errors.groups)
    stretch *= _factor(by_place)
    calibration = Calibration(1.0, _smooth_curves() @ bends)
    return calibration, solve_triangular(basis.root, loadings, lower=True, trans="T"), stretch


def match_power(approximate: np.ndarray, exact: np.ndarray) -> float:
    """The power, from 1 to 4, at which shares ``approximate`` have the mean of shares ``exact``."""
    powers = np.linspace(4, 1, 61)
    means = [np.mean(approximate**power) for power in powers]
    return float(np.interp(exact.mean(), means, powers))


def optimism(freedom: float, groups: int) -> float:
    """How much larger new errors are than held-out ones, whose hyperparameters had seen them.

    Akaike's final prediction error, for ``freedom`` parameters and the mean.
    """
    return float(np.sqrt(1 + 2 * (freedom + 1) / groups))


def _factor(excess: np.ndarray) -> np.ndarray:
    return np.clip(1 + excess, *_STRETCH)


def _smooth_curves() -> np.ndarray:
    """(levels, levels) curves over ``LEVELS``, whose sum with normal weights is a smooth curve."""
    return np.exp(-(np.subtract.outer(LEVELS, LEVELS) ** 2))


def _smooth_sizes(
    design: np.ndarray, errors: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression of relative error size on a design (n, k): coefficients, held-out fits.

    The result is averaged over penalties by their evidence, so it vanishes if sizes do not vary.
    """
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    sizes = np.bincount(group, np.abs(errors)) / np.bincount(group) + 1e-12
    sizes = np.minimum(sizes, 5 * sizes.mean())
    sizes, design = sizes / sizes.mean() - 1, design[first]
    strengths, axes = np.linalg.eigh(design.T @ design)
    turned = design @ axes
    # Each column is one ratio of signal to noise, from negligible up to one.
    ratios = np.geomspace(1e-3, 1, 13) * len(sizes) / max(strengths.sum(), 1e-12)
    gains, reach = ratios / (1 + np.outer(strengths, ratios)), sizes @ turned
    misfit = np.maximum(sizes @ sizes - reach**2 @ gains, 1e-12)
    cost = (len(sizes) * np.log(misfit) + np.log1p(np.outer(strengths, ratios)).sum(axis=0)) / 2
    belief = np.exp(cost.min() - cost)
    gain = gains @ belief / belief.sum()
    leverage = turned**2 @ gain
    held_out = (turned @ (gain * reach) - leverage * sizes) / (1 - leverage)
    return axes @ (gain * reach), held_out[group]
