from dataclasses import replace

import numpy as np
import pytest

from cloudmap.models.process.settings import ProcessSettings
from cloudmap.scales.levels import Levels
from cloudmap.scales.protocol import Protocol
from cloudmap.scales.relevance import Curve
from tests.scales.tables import pyramid_table

PROTOCOLS = {
    "out of bag": Protocol(),
    "forest in folds": Protocol(folds=4, repeats=2, trees=50),
    "process in closed form": Protocol(ProcessSettings()),
    "process in folds": Protocol(ProcessSettings(), folds=3),
}


def explained(table, protocol):
    return Curve.of(table, [protocol.run(table)]).explained[0]


def test_sequences_add_coarser_levels_and_drop_finer_ones():
    levels = Levels.of(pyramid_table([0]).columns)
    assert levels.sequence("additive")[1].tolist() == list(range(6))
    assert levels.sequence("subtractive")[-2].tolist() == list(range(21, 27))
    assert levels.sequence("subtractive", others=True)[-1].tolist() == [24, 25, 26, 27, 28]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_a_cause_shows_and_repeated_samples_do_not_leak(protocol):
    table = pyramid_table([0], n=60).select(range(6))
    assert explained(table, protocol) > 0.55
    unrelated = replace(table, y=np.random.default_rng(1).normal(size=60))
    assert explained(unrelated.take(np.repeat(np.arange(60), 3)), protocol) < 0.2


def test_tuning_tries_all_columns_when_one_alone_matters():
    trial = PROTOCOLS["forest in folds"].run(pyramid_table([2], n=60, noise=0.1))
    assert trial.mtry == 29
    assert trial.predicted.shape == (2, 60)
    assert (trial.folds[0] != trial.folds[1]).any()


def test_out_of_bag_gives_the_curve_of_tuned_cross_validation():
    table = pyramid_table([1, 3], n=100)
    sequence = Levels.of(table.columns).sequence("additive")
    cheap, thorough = (
        np.array([explained(table.select(own), protocol) for own in sequence])
        for protocol in (Protocol(), Protocol(folds=10, trees=50))
    )
    assert np.corrcoef(cheap, thorough)[0, 1] > 0.97
    assert np.abs(cheap - thorough).mean() < 0.08


def test_the_standard_error_is_that_of_the_bootstrap():
    rng = np.random.default_rng(0)
    departures = rng.normal(size=400)
    errors = (0.5 * departures + rng.normal(0, 0.4, 400)) ** 2
    draws = rng.integers(400, size=(4000, 400))
    spread = np.std(errors[draws].sum(axis=1) / (departures**2)[draws].sum(axis=1))
    assert Curve(errors[None], departures**2).standard_error[0] == pytest.approx(spread, rel=0.05)
