from dataclasses import replace

import numpy as np
import pytest

from cloudmap.models.process.fit import fit_process
from cloudmap.models.process.settings import Hyperparameters, Matern, ProcessSettings
from cloudmap.models.training import Column, Training
from cloudmap.soil.sampling.variance import Uncertainty, next_sites

COLUMNS = (Column("a"), Column("x", "spatial"), Column("y", "spatial"))


def test_the_choice_is_that_of_refitting_for_every_candidate():
    rng = np.random.default_rng(0)
    samples, cells = rng.uniform(0, 0.6, (12, 3)), rng.uniform(0, 1, (25, 3))
    plain = ProcessSettings(transform="none", calibrate=False)
    kernels = [
        Hyperparameters((Matern(1, 0.5),), 0.1),
        Hyperparameters((Matern(40, (0.3, 2, 2), 0.5),), 1),
    ]

    def fitted(X, kernel):
        return fit_process(Training(X, X[:, 0], COLUMNS), replace(plain, hyperparameters=kernel))

    def variances(added):
        X = np.vstack([samples, cells[added]])
        return np.array(
            [np.sum(fitted(X, own).predict(cells).sd() ** 2 - own.noise) for own in kernels]
        )

    chosen, left = next_sites([Uncertainty.of(fitted(samples, own), cells) for own in kernels], 5)
    before = variances([])
    for step in range(5):
        earlier = chosen[:step].tolist()
        shares = {
            cell: np.mean(variances([*earlier, cell]) / before)
            for cell in range(25)
            if cell not in earlier
        }
        assert chosen[step] == min(shares, key=shares.get)
        assert left[step] == pytest.approx(shares[chosen[step]], rel=1e-5)
