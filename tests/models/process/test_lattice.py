import numpy as np
import pytest

from cloudmap.models.process.expansion import Expansion
from cloudmap.models.process.kernel import Kernel, Term
from cloudmap.models.process.lattice import REACH, lattice_steps, snap


def on_lattice(rng, points, rates, nu):
    term = Term(1.0, nu, rates)
    steps, weights = lattice_steps(term, points), rng.normal(size=(1, len(points)))
    return Expansion(Kernel((term,)), snap(points, steps), weights, None, "short", steps)


@pytest.mark.parametrize("seed", range(8))
def test_integer_distances_equal_plain_numpy_in_any_batch(seed):
    rng, width = np.random.default_rng(seed), 20 + 7 * seed
    points, cells = rng.uniform(-2, 2, (2, 200, width))
    points[:, ::5], cells[:, ::5] = points[:, ::5] > 1.5, cells[:, ::5] > 1.5
    rates = rng.lognormal(size=width) * (rng.random(width) < 0.9) / width
    whole = on_lattice(rng, points, rates, [0.5, 1.5, 2.5, 1.0][seed % 4])
    assert 0 < np.count_nonzero(whole.steps) < np.count_nonzero(rates)
    # On the points, among them, and ever farther until well out of the integers' reach.
    cells = np.vstack([points, whole.points, cells, cells * np.geomspace(1, 100, 200)[:, None]])
    found = whole.evaluate(cells)[0]
    expected = whole.weights @ whole.kernel.covariance(whole.points, cells)
    assert found == pytest.approx(expected, abs=2e-4)
    order = rng.permutation(len(cells))[:301]
    np.testing.assert_array_equal(whole.evaluate(cells[order])[0], found[:, order])


def test_sums_do_not_overflow_with_every_feature_at_the_end_of_its_reach():
    rng = np.random.default_rng(0)
    points = rng.choice([-1.0, 1.0], (60, 300))
    whole = on_lattice(rng, points, np.full(300, 0.03), 0.5)
    cells = 0.999 * REACH * np.vstack([points, -points])
    expected = whole.weights @ whole.kernel.covariance(whole.points, cells)
    assert whole.evaluate(cells)[0] == pytest.approx(expected, abs=1e-4)
