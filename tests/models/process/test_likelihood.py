import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import gamma, kv
from scipy.stats import multivariate_normal

from cloudmap.models.process.features import fit_features
from cloudmap.models.process.likelihood import Observations, deviance
from cloudmap.models.process.matern import matern
from cloudmap.models.process.prior import make_prior
from cloudmap.models.process.search import search
from tests.models.process.tables import landscape


def problem(form, nu):
    table = landscape(60).take(np.r_[:60, :3])
    features = fit_features(table, ranked=True)
    values = table.y - 10 + np.linspace(0, 0.2, 63)
    seen = Observations(features.encode(table.X), values, np.linspace(0, 0.1, 63), np.arange(63))
    return make_prior(table, features.owners, form, nu), seen


@pytest.mark.parametrize("nu", [0.25, 0.5, 1.0, 1.5, 2.5, 3.7, 20])
def test_matern_equals_its_definition(nu):
    s = np.geomspace(1e-6, 60, 500)
    np.testing.assert_allclose(
        matern(s, nu), 2 ** (1 - nu) / gamma(nu) * s**nu * kv(nu, s), 0, 1e-9
    )
    assert matern(np.zeros(1), nu) == 1


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 1.1])
@pytest.mark.parametrize("form", ["per-covariate", "two-matern"])
def test_gradient_equals_finite_differences_of_the_density(form, nu):
    prior, seen = problem(form, nu)

    def oracle(theta):
        kernel, noise = prior.realise(theta)
        covariance = kernel.covariance(seen.points, seen.points) + np.diag(noise + seen.known)
        return -multivariate_normal(cov=covariance).logpdf(seen.values) - 31.5 * np.log(2 * np.pi)

    theta = np.random.default_rng(1).normal(0, 0.3, prior.effects.shape[1])
    found = deviance(*prior.realise(theta), seen)
    assert found.value == pytest.approx(oracle(theta))
    expected = (approx_fprime(theta, oracle, 1e-3) + approx_fprime(theta, oracle, -1e-3)) / 2
    np.testing.assert_allclose(prior.effects.T @ found.gradient, expected, atol=2e-3)


@pytest.mark.parametrize("form", ["per-covariate", "isotropic", "two-matern"])
def test_search_reaches_the_optimum_of_a_general_minimiser(form):
    from scipy.optimize import minimize

    prior, seen = problem(form, 1.5)

    def cost(theta):
        return deviance(*prior.realise(theta), seen).value + theta @ theta / 2

    best = minimize(cost, np.zeros(prior.effects.shape[1]))
    assert cost(search(prior, [seen], 15).theta) < best.fun + 0.2
