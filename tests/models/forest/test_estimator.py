import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from cloudmap.errors import InputError
from cloudmap.models.forest.estimator import QuantileForest
from tests.models.forest.tables import friedman


@parametrize_with_checks([QuantileForest(30)])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_means_sds_quantiles_and_importances():
    data = friedman(600)
    model = QuantileForest(100, spatial=[-2, -1])
    model.fit(
        data.X[:400], data.y[:400], groups=[f"s{i // 2}" for i in range(400)], error=np.ones(400)
    )
    mean, sd = model.predict(data.X[400:], return_std=True)
    low, high = model.predict_quantiles(data.X[400:], [0.16, 0.84]).T
    assert np.array_equal(mean, model.predict(data.X[400:]))
    assert np.mean((high - low) / sd) == pytest.approx(2, rel=0.1)
    assert np.corrcoef(model.oob_prediction_, data.y[:400])[0, 1] > 0.8
    assert model.feature_importances_.argmax() == 3
    with pytest.raises(InputError, match="Write 5%"):
        model.predict_quantiles(data.X, [5, 95])
    with pytest.raises(InputError, match="not among the 7"):
        QuantileForest(categorical=[7]).fit(data.X, data.y)


@pytest.mark.parametrize("mask", [[False, False, True], np.array([False, False, True])])
def test_a_mask_of_columns_is_not_taken_for_positions(mask):
    X = np.random.default_rng(0).integers(4, size=(30, 3))
    fitted = QuantileForest(2, categorical=mask).fit(X, X[:, 2])
    assert fitted.forest_.training.indices("categorical").tolist() == [2]
    with pytest.raises(InputError, match="As a mask"):
        QuantileForest(2, categorical=mask[1:]).fit(X, X[:, 2])
