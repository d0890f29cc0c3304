"""The quantile forest as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cloudmap.errors import InputError
from cloudmap.models.forest.fit import grow_forest
from cloudmap.models.forest.settings import ForestSettings, Splits
from cloudmap.models.sklearn_input import training_table


class QuantileForest(RegressorMixin, BaseEstimator):
    """A random forest that predicts the whole distribution of a new measurement.

    ``categorical`` and ``spatial`` give the columns of class codes and of x and y, by position or
    name. Rows at one place are bagged together. The other parameters are those of
    ``ForestSettings``. Fitting sets ``oob_prediction_``, ``settings_`` (as tuned) and
    ``feature_importances_`` (by permutation, in units of squared error).

    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> QuantileForest().fit(X, X[:, 0] > 0.5).predict_quantiles([[0.1], [0.9]], [0.05, 0.95])
    array([[0., 0.],
           [1., 1.]])
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        mtry: int | None = None,
        node_size: int = 5,
        splits: Splits = "random",
        tune: bool = False,
        categorical: Sequence[int | str] | None = None,
        spatial: Sequence[int | str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.mtry = mtry
        self.node_size = node_size
        self.splits = splits
        self.tune = tune
        self.categorical = categorical
        self.spatial = spatial
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        error: ArrayLike | None = None,
    ) -> Self:
        """Rows of one of ``groups`` are bagged together. ``error`` is each row's measurement sd."""
        training = training_table(self, X, y, groups, error)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        settings = ForestSettings(
            self.n_estimators, self.mtry, self.node_size, self.splits, tune=self.tune, seed=seed
        )
        self.forest_ = grow_forest(training, settings)
        self.settings_ = self.forest_.settings
        return self

    @property
    def oob_prediction_(self) -> np.ndarray:
        return self.forest_.out_of_bag_mean()

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.forest_.importance()

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The (n,) means, and on request the sds of a new measurement."""
        table = self._checked(X)
        if not return_std:
            return self.forest_.predictor.predict_mean(table)
        predicted = self.forest_.predictor.predict(table)
        return predicted.mean(), predicted.sd()

    def predict_quantiles(
        self, X: ArrayLike, levels: Sequence[float] = (0.05, 0.5, 0.95)
    ) -> np.ndarray:
        """The (n, len(levels)) quantiles."""
        if not all(0 <= level <= 1 for level in levels):
            raise InputError(f"Quantile levels {levels} are not all shares. Write 5% as 0.05.")
        table = self._checked(X)
        return self.forest_.predictor.predict(table).quantile(levels).T

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
