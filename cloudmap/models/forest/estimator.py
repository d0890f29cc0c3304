"""The quantile forest as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cloudmap.errors import InputError
from cloudmap.models.forest.fit import grow_forest
from cloudmap.models.forest.settings import ForestSettings, Splits
from cloudmap.models.training import Column, Role, Training


class QuantileForest(RegressorMixin, BaseEstimator):
    """A random forest that predicts the whole distribution of a new measurement.

    ``categorical`` and ``spatial`` are the positions of the class codes and of x and y. The other
    parameters are those of ``ForestSettings``. Fitting sets ``oob_prediction_``, ``settings_`` (as
    tuned) and ``feature_importances_`` (by permutation, in units of squared error).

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
        categorical: Sequence[int] | None = None,
        spatial: Sequence[int] | None = None,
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
        table, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        check_consistent_length(table, groups, error)
        training = Training(
            table,
            values.astype(float),
            self._columns(),
            None if groups is None else np.unique(groups, return_inverse=True)[1],
            None
            if error is None
            else check_array(error, ensure_2d=False, ensure_non_negative=True),
        )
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

    def _columns(self) -> tuple[Column, ...]:
        width = self.n_features_in_
        roles: list[Role] = ["numeric"] * width
        special: tuple[Role, ...] = ("categorical", "spatial")
        for role, positions in zip(special, (self.categorical, self.spatial), strict=True):
            for position in () if positions is None else positions:
                if not -width <= position < width:
                    raise InputError(f"{role} names column {position}, but X has only {width}.")
                roles[position] = role
        return tuple(Column(f"x{i}", role) for i, role in enumerate(roles))
