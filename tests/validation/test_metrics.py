from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from cloudmap.errors import InputError
from cloudmap.validation.metrics import HeldOut, crps, score
from tests.models.normal import Normal

pytestmark = pytest.mark.filterwarnings("error")


def test_scores_equal_carets():
    scores = score(HeldOut.of(Normal(np.array([1.5, 1.5, 3.5, 3.5, 6]), 0.4), np.arange(1, 6)))
    assert (scores.n, scores.mae, scores.bias) == pytest.approx((5, 0.6, 0.2))
    assert (scores.rmse, scores.squared_correlation) == pytest.approx((0.63246, 0.87681), abs=1e-5)
    assert (scores.rse, scores.explained_variance) == pytest.approx((0.2, 0.8))
    assert scores.concordance == pytest.approx(0.91667, abs=1e-5)
    assert scores.interval_coverage == 0.8
    assert scores.interval_width == pytest.approx(0.8 * norm.ppf(0.95))
    assert scores.quantile_coverage == (0.2, 0.6, 1.0)


def test_crps_equals_the_gaussian_closed_form():
    assert crps(Normal(np.zeros(1), 2), np.ones(1)) == pytest.approx([0.662807], abs=2e-4)


def test_folds_pool_into_the_whole():
    mean, observed = np.random.default_rng(0).normal(size=(2, 30))
    whole = HeldOut.of(Normal(mean, 1), observed, [0.25])
    parts = [HeldOut.of(Normal(mean[s], 1), observed[s], [0.25]) for s in np.s_[:7, 7:]]
    assert score(HeldOut.concatenate(parts)) == score(whole)
    assert score(whole.take(np.arange(7))) == score(parts[0])
    assert whole.pit == pytest.approx(norm.cdf(observed - mean))
    with pytest.raises(InputError, match="levels"):
        HeldOut.concatenate([whole, replace(whole, levels=whole.levels / 2)])


@pytest.mark.parametrize("n", [0, 1, 7])
def test_undefined_scores_are_nan(n):
    scores = score(HeldOut.of(Normal(np.full(n, 0.3), 1), np.full(n, 0.1)))
    assert np.isnan([scores.explained_variance, scores.squared_correlation]).all()
    assert np.isnan(scores.rmse) == (n == 0)
