import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from cloudmap.errors import InputError
from cloudmap.models.process.estimator import GaussianProcess
from cloudmap.models.process.settings import Hyperparameters, Matern


def table(n=150, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)) * [1, 30, 0.01, 5] + [0, 400, 0, -9]
    return X, 50 + 7 * np.sin(X[:, 0]) + 0.1 * X[:, 1] + rng.normal(size=n)


@parametrize_with_checks([GaussianProcess(), GaussianProcess(n_inducing=50)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 0.8, 4.0])
@pytest.mark.parametrize("precision", ["short", "single", "mixed", "double"])
def test_equals_the_exact_process_of_scikit_learn(nu, precision):
    (X, y), (new, _) = table(), table(60, seed=1)
    lengths, error = [1.5, 90, 0.1, 40], np.linspace(0, 2, len(y))
    kernel = 30 * kernels.Matern(lengths, nu=nu) + kernels.WhiteKernel(1.2)
    oracle = GaussianProcessRegressor(kernel, alpha=error**2, optimizer=None).fit(X, y - y.mean())
    mean, sd = oracle.predict(new, return_std=True)

    given = Hyperparameters((Matern(30, lengths, nu),), noise=1.2)
    model = GaussianProcess(len(y), hyperparameters=given, calibrate=False).fit(X, y, error=error)
    found = model.predictor_.with_precision(precision).predict(new)
    close = {"atol": {"double": 1e-5, "short": 2e-3}.get(precision, 1e-4), "rtol": 0}
    np.testing.assert_allclose(found.mean(), mean + y.mean(), **close)
    np.testing.assert_allclose(found.sd(), np.sqrt(sd**2 + np.mean(error**2)), **close)
    np.testing.assert_allclose(found.latent_sd(), np.sqrt(sd**2 - 1.2), **close)


@pytest.mark.parametrize("kernel", ["per-covariate", "isotropic", "two-matern"])
def test_fitted_hyperparameters_reproduce_the_model(kernel):
    (X, y), (new, _) = table(), table(60, seed=1)
    fitted = GaussianProcess(kernel=kernel, spatial=[1, 3], calibrate=False).fit(X, y)
    fixed = GaussianProcess(
        spatial=[1, 3],
        calibrate=False,
        hyperparameters=fitted.hyperparameters_,
        target_transform=fitted.target_transform_,
    ).fit(X, y)
    np.testing.assert_allclose(fixed.predict(new, True), fitted.predict(new, True), atol=1e-3)


def test_columns_by_name_and_quantiles():
    X, y = table()
    frame = pd.DataFrame(X, columns=["ndvi", "east", "slope", "north"])
    model = GaussianProcess(spatial=["east", "north"]).fit(frame, y)
    by_index = GaussianProcess(spatial=[1, -1]).fit(X, y)
    np.testing.assert_allclose(model.predict_quantiles(frame), by_index.predict_quantiles(X), 1e-5)
    assert (np.diff(model.predict_quantiles(frame), axis=1) > 0).all()
    assert model.feature_importances_.argmax() == 0
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"spatial": [0]}, "two columns"),
        ({"spatial": [0, 9]}, "column 9"),
        ({"kernel": "isotrpic"}, "Did you mean 'isotropic'"),
        ({"nu": -1}, "nu is -1"),
        ({"n_inducing": 0}, "n_inducing is 0"),
        ({"bounds": (0, 80)}, "outside the bounds"),
        ({"target_transform": "logit"}, "two finite bounds"),
        ({"hyperparameters": Hyperparameters((Matern(1, [1, 2]),), 1)}, "each of the 4 columns"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        GaussianProcess(**parameters).fit(*table())


def test_threads_change_nothing_and_the_limit_is_restored():
    model, (new, _) = GaussianProcess().fit(*table()), table(9000, seed=1)
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            found.append(model.predict(new, return_std=True))
            assert threadpool_info() == before
    np.testing.assert_allclose(*found, 1e-6)
