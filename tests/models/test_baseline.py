import numpy as np
import pytest

from cloudmap.models.baseline import BaselinePredictor, fit_baseline
from cloudmap.models.training import Training


def test_every_place_gets_the_training_distribution():
    fitted = fit_baseline(Training(np.empty((4, 0)), np.array([4, 1, 9, 2]), ()))
    predicted = BaselinePredictor.from_arrays(fitted.to_arrays()).predict(np.empty((2, 0)))
    assert predicted.mean().tolist() == [4, 4]
    assert predicted.sd() == pytest.approx([9.5**0.5] * 2)
    assert predicted.quantile([0.05, 0.6]).tolist() == [[1, 1], [4, 4]]
    assert predicted.cdf(np.array([0, 4])).tolist() == [0, 0.75]
    assert predicted.cdf(2).tolist() == [0.5, 0.5]
