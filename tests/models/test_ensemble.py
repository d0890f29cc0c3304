import io
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from cloudmap.models.ensemble import EnsemblePredictor, Stack, fit_ensemble, fit_stack
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.validation.metrics import HeldOut, score
from tests.models.forest.tables import table
from tests.models.normal import Normal

pytestmark = pytest.mark.filterwarnings("error")
SETTINGS = ProcessSettings(), ForestSettings(trees=150)


@pytest.mark.parametrize("weight", [0, 0.25, 1])
def test_a_mixture_of_normals(weight):
    mixed = Stack(weight).mix(Normal([4.0], 1), Normal([0.0], 2))
    assert mixed.mean() == pytest.approx([4 * weight])
    assert mixed.sd() ** 2 == pytest.approx([17 * weight + 4 * (1 - weight) - 16 * weight**2])
    exact = weight * norm.cdf(3, 4, 1) + (1 - weight) * norm.cdf(3, 0, 2)
    assert mixed.cdf(3.0) == pytest.approx([exact], abs=0.005)


def test_stacking_finds_the_weight_and_mends_the_intervals():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 6000))
    y = 0.8 * a + 0.2 * b + 0.5 * rng.normal(size=6000)
    stack = fit_stack(Normal(a[:3000], 1), Normal(b[:3000], 1), y[:3000])
    mixed = stack.mix(Normal(a[3000:], 1), Normal(b[3000:], 1))
    assert stack.weight == pytest.approx(0.8, abs=0.02)
    assert score(HeldOut.of(mixed, y[3000:])).quantile_coverage == pytest.approx(
        [0.05, 0.5, 0.95], abs=0.02
    )
    assert mixed.sd().mean() == pytest.approx(0.5, rel=0.05)


def test_replicates_are_not_more_evidence():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 20))
    once, tenfold = (
        fit_stack(Normal(a[rows], 1), Normal(b[rows], 1), (a + noise)[rows], rows)
        for rows in (np.arange(20), np.arange(200) % 20)
    )
    assert 0.5 < once.weight < 0.8
    assert tenfold.weight == pytest.approx(once.weight)


def test_the_stored_ensemble_keeps_up_with_the_better_model():
    rng = np.random.default_rng(0)
    X = rng.random((3300, 4))
    y = np.sin(6 * X[:, :2].sum(axis=1)) + 1.5 * (X[:, 2] > 0.5) + rng.normal(0, 0.3, 3300)
    model, file = fit_ensemble(table(X[:300], y[:300]), *SETTINGS), io.BytesIO()
    np.savez(file, **model.to_arrays())
    file.seek(0)
    both, *alone = (
        score(HeldOut.of(each.predict(X[300:]), y[300:]))
        for each in (EnsemblePredictor.from_arrays(np.load(file)), model.process, model.forest)
    )
    assert both == score(HeldOut.of(model.predict(X[300:]), y[300:]))
    assert (
        both.rmse
        < 1.02 * min(scores.rmse for scores in alone)
        < 0.95 * max(scores.rmse for scores in alone)
    )
    assert both.interval_coverage == pytest.approx(0.9, abs=0.04)


def test_replicated_noise_gives_wide_intervals_within_bounds():
    rng = np.random.default_rng(0)
    X, y, site = rng.random((2150, 5)), rng.normal(size=2150).clip(0), np.arange(300) // 2
    training = replace(table(X[site], y[site]), groups=site, bounds=(0, np.inf))
    held_out = HeldOut.of(fit_ensemble(training, *SETTINGS).predict(X[150:]), y[150:])
    assert -0.15 < score(held_out).explained_variance < 0.01
    assert score(held_out).quantile_coverage[-1] == pytest.approx(0.95, abs=0.035)
    assert held_out.quantiles.min() == 0


@pytest.mark.parametrize("n", [1, 2, 30])
def test_a_constant_stays_constant(n):
    X = np.random.default_rng(0).random((n, 2))
    predicted = fit_ensemble(table(X, np.full(n, 7.0)), *SETTINGS).predict(X + 1)
    assert predicted.quantile([0.05, 0.95]) == pytest.approx(np.full((2, n), 7))
    assert predicted.sd() == pytest.approx(np.zeros(n), abs=1e-6)
