import numpy as np
import pytest

from cloudmap.models.process.expansion import MANY, Expansion
from cloudmap.models.process.kernel import Kernel, Term


@pytest.mark.parametrize("nu", [0.5, 2.5])
@pytest.mark.parametrize("rate", [0.3, 10, 300])
@pytest.mark.parametrize(("precision", "tolerance"), [("single", 3e-5), ("double", 1e-8)])
def test_interpolating_the_far_samples_equals_summing_them(nu, rate, precision, tolerance):
    rng = np.random.default_rng(0)
    samples, weights = rng.uniform(-2, 2, (MANY, 3)), rng.normal(size=(2, MANY))
    # Crowded among the samples and beyond them, on a sample, and scattered.
    patches = [corner + rng.uniform(0, 0.2, (1600, 3)) for corner in (0.3, 2.5)]
    cells = np.vstack([*patches, np.tile(samples[0], (400, 1)), rng.uniform(-3, 3, (50, 3))])
    kernel = Kernel((Term(0.1, nu, np.array([rate, 0, rate], float)),))
    found, _ = Expansion(kernel, samples, weights, precision=precision).evaluate(cells)
    assert found == pytest.approx(weights @ kernel.covariance(samples, cells), abs=tolerance)
