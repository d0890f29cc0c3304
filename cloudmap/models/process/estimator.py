"""The Gaussian process as a scikit-learn regressor."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from cloudmap.errors import InputError
from cloudmap.models.process.distribution import WarpedNormal
from cloudmap.models.process.fit import train_process
from cloudmap.models.process.settings import Hyperparameters, KernelForm, ProcessSettings
from cloudmap.models.sklearn_input import training_table
from cloudmap.models.transforms import TransformName


class GaussianProcess(RegressorMixin, BaseEstimator):
    """Matérn Gaussian process regression with calibrated intervals.

    Args:
        n_inducing: the size of the basis of the mean and the variance. None: each is chosen.
        spatial: the two coordinate columns, in one unit, by index or name. They get a short-range
            term of their own, and rows at one place are held out together.
        categorical: the columns that hold class codes.
        nu, kernel, calibrate, hyperparameters: see ``ProcessSettings``.
        target_transform: "auto", "none", "sqrt", "log", "log1p" or "logit".
        bounds: the least and the greatest value that the target can take.
        random_state: the seed of the inducing points. A fit is always reproducible.

    Attributes:
        predictor_: the fitted model.
        hyperparameters_: the fitted kernel and noise, in the form that ``hyperparameters`` takes.
        target_transform_: the name of the transform in use.
        feature_importances_: each column's share of the variation that the kernel models.

    >>> X = np.random.default_rng(0).uniform(size=(80, 2))
    >>> model = GaussianProcess(spatial=[0, 1]).fit(X, X[:, 0] + 2 * X[:, 1])
    >>> mean, sd = model.predict([[0.5, 0.5]], return_std=True)
    >>> mean.round(2)
    array([1.5])
    """

    def __init__(
        self,
        n_inducing: int | None = None,
        *,
        spatial: Sequence[int | str] | None = None,
        categorical: Sequence[int | str] | None = None,
        nu: float | None = None,
        kernel: KernelForm = "per-covariate",
        target_transform: TransformName = "auto",
        bounds: tuple[float, float] | None = None,
        calibrate: bool = True,
        hyperparameters: Hyperparameters | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_inducing = n_inducing
        self.spatial = spatial
        self.categorical = categorical
        self.nu = nu
        self.kernel = kernel
        self.target_transform = target_transform
        self.bounds = bounds
        self.calibrate = calibrate
        self.hyperparameters = hyperparameters
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        error: ArrayLike | None = None,
    ) -> Self:
        """Fit to finite X, (n, d), and y, (n,).

        Rows of one of ``groups`` are held out together. ``error`` is each row's measurement sd.
        """
        settings = ProcessSettings(
            self.nu,
            self.kernel,
            self.n_inducing,
            self.target_transform,
            self.calibrate,
            self.hyperparameters,
            _seed(self.random_state),
        )
        with _one_blas_thread():
            fitted = train_process(training_table(self, X, y, groups, error), settings)
        self.predictor_ = fitted.predictor
        self.hyperparameters_ = fitted.hyperparameters
        self.target_transform_ = fitted.predictor.transform.name
        self.feature_importances_ = fitted.predictor.relevance
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, (n,), and if asked the sd of a new measurement, on the target's own scale."""
        distribution = self.predict_distribution(X)
        return (distribution.mean(), distribution.sd()) if return_std else distribution.mean()

    def predict_quantiles(
        self, X: ArrayLike, levels: Sequence[float] = (0.05, 0.5, 0.95)
    ) -> np.ndarray:
        """(n, len(levels)) quantiles of a new measurement."""
        if not all(0 < level < 1 for level in levels):
            raise InputError(f"The quantile levels are {levels}. Give shares between 0 and 1.")
        return self.predict_distribution(X).quantile(levels).T

    def predict_distribution(self, X: ArrayLike) -> WarpedNormal:
        """Each row's whole distribution: ``mean``, ``sd``, ``latent_sd``, ``quantile``, ``cdf``."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=(np.float64, np.float32))
        with _one_blas_thread() as allowed, ThreadPoolExecutor(allowed) as pool:
            return self.predictor_.predict(rows, pool.map if allowed > 1 else map)


@contextmanager
def _one_blas_thread() -> Iterator[int]:
    """Gives the number of threads that BLAS was allowed before.

    NumPy and SciPy each bring a BLAS whose idle threads spin, and using them in turn took 2.5 times
    as long as one thread.
    """
    allowed = min((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1):
        yield allowed


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return random_state or 0
