import numpy as np
import pytest
from scipy.stats import norm

from cloudmap.models.tabulated import LEVELS, Tabulated

pytestmark = pytest.mark.filterwarnings("error")


def test_draws_of_a_normal_give_its_quantiles_and_cdf():
    draws = np.random.default_rng(0).permutation(norm.ppf((np.arange(4000) + 0.5) / 4000))
    found = Tabulated.of_draws(np.stack([draws, 3 + 2 * draws]), np.array([0, 3]))
    levels = np.array([0.01, 0.05, 0.16, 0.5, 0.93])
    assert found.sd() == pytest.approx([1, 2], rel=1e-3)
    assert found.quantile(levels)[:, 0] == pytest.approx(norm.ppf(levels), abs=0.015)
    assert found.cdf(found.quantile([0.37])[0]) == pytest.approx([0.37, 0.37])
    assert found.cdf(1.0) == pytest.approx(norm.cdf([1, -1]), abs=0.003)


def test_the_cdf_includes_a_mass_at_its_value():
    table = np.column_stack([np.maximum(LEVELS - 0.3, 0), np.zeros(len(LEVELS))])
    found = Tabulated(np.zeros(2), np.zeros(2), table)
    assert found.cdf(-1e-9).tolist() == [0, 0]
    assert found.cdf(0) == pytest.approx([0.3, 1])
    assert found.cdf(0.7).tolist() == [1, 1]
