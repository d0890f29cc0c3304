"""The most probable hyperparameters, by damped Newton steps on the marginal likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from cloudmap.models.process.likelihood import Observations, deviance, invert
from cloudmap.models.process.prior import Prior

_LONGEST_STEP = 1.5
_CONVERGED = 0.05


@dataclass(frozen=True, eq=False)
class Estimate:
    """Where a search ended.

    Attributes:
        theta: (q,) the prior's effects.
        freedom: how many hyperparameters the data have in effect determined (MacKay 1992).
        cost: −log evidence by Laplace's approximation, for comparing priors on the same values.
    """

    theta: np.ndarray
    freedom: float
    cost: float


def search(prior: Prior, blocks: Sequence[Observations], steps: int) -> Estimate:
    """Maximise prior × likelihood, with the blocks taken as independent of each other.

    There is no line search: each step is a smooth function of the data, so a rounding error in them
    cannot send the search down another path.
    """
    theta, effects = np.zeros(prior.effects.shape[1]), prior.effects
    for _ in range(steps):
        kernel, noise = prior.realise(theta)
        fit = reduce(add, (deviance(kernel, noise, block) for block in blocks))
        gradient = effects.T @ fit.gradient + theta
        curvature = effects.T @ fit.information @ effects + np.eye(len(theta))
        # On the log scale the Hessian also holds the gradient on its diagonal.
        damping = (effects.T * np.maximum(fit.gradient, 0)) @ effects
        move = -np.linalg.solve(curvature + damping, gradient)
        cost = fit.value + theta @ theta / 2
        theta = theta + move / max(1.0, np.abs(effects @ move).max() / _LONGEST_STEP)
        if -move @ gradient / 2 < _CONVERGED * len(blocks):
            break
    covariance, log_determinant = invert(curvature)
    return Estimate(
        theta, float(len(theta) - covariance.trace()), float(cost + log_determinant / 2)
    )
