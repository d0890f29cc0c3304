import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from cloudmap.errors import InputError
from cloudmap.validation.applicability import Applicability, fit_applicability
from tests.models.forest.tables import table

pytestmark = pytest.mark.filterwarnings("error")


def test_casts_example():
    area = fit_applicability(table(np.c_[[0, 1, 2, 10]], np.zeros(4)), np.arange(4))
    assert area.threshold == pytest.approx(1.04032, abs=1e-5)
    assert area.dissimilarity(np.c_[[3, 18]]) == pytest.approx([0.19355, 1.54839], abs=1e-5)
    assert area.contains(np.c_[[-5.38, -5.37, 15.37, 15.38]]).tolist() == [False, True, True, False]


@given(n=st.integers(20, 400), width=st.integers(2, 40), seed=st.integers(0, 99))
def test_the_search_equals_the_definition(n, width, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 1100, width)) @ rng.normal(size=(width, width))
    X[n:] *= rng.uniform(0.5, 3, (1100, 1))
    X[:, 0] = np.arange(len(X)) % 5 // 2
    importance, folds = rng.normal(1, 1, width), np.arange(n) % 3 * 2 - 1
    importance[:2] = 0.5, 1
    fitted = fit_applicability(table(X[:n], np.zeros(n), categorical=[0]), folds, importance)
    file = io.BytesIO()
    np.savez(file, **fitted.to_arrays())
    file.seek(0)
    area = Applicability.from_arrays(np.load(file))

    design = np.c_[X[:, :1] == [0, 1, 2], X[:, 1:]]
    design *= np.r_[0.5, 0.5, importance.clip(0)] / design[:n].std(axis=0)
    distances = cdist(design, design[:n]) / pdist(design[:n]).mean()
    held_out = np.where(folds[:, None] == folds, np.inf, distances[:n]).min(axis=1)
    q1, q3 = np.quantile(held_out, [0.25, 0.75])
    threshold, index = min(2.5 * q3 - 1.5 * q1, held_out.max()), distances[n:].min(axis=1)

    cells, clear = X[n:, area.columns], np.abs(index - threshold) > 1e-5
    assert area.columns == tuple(np.flatnonzero(importance > 0))
    assert area.threshold == pytest.approx(threshold, abs=1e-5)
    assert area.dissimilarity(cells) == pytest.approx(index, abs=1e-5)
    assert np.array_equal(area.contains(cells)[clear], (index <= threshold)[clear])


def test_a_class_with_no_sample_is_outside_even_if_unimportant():
    X = np.c_[np.arange(20), np.arange(20) % 2 * 2]
    area = fit_applicability(table(X, np.zeros(20), [1]), np.arange(20), np.array([1, -1]))
    assert area.contains(np.array([[4, 0], [4, 2], [4, 1], [4, 3]])).tolist() == [1, 1, 0, 0]
    assert area.dissimilarity(np.array([[4, 1]])).tolist() == [np.inf]


def test_classes_alone_admit_the_sampled_combinations():
    X = np.tile([[0, 0], [0, 1], [1, 1]], (4, 1))
    area = fit_applicability(table(X, np.zeros(12), [0, 1]), np.arange(12) % 2)
    assert area.contains(np.array([[0, 0], [0, 1], [1, 1], [1, 0]])).tolist() == [1, 1, 1, 0]


def test_coordinates_and_constants_do_not_count():
    X = np.c_[np.random.default_rng(0).random((30, 3)), np.full(30, 0.1)]
    training, folds = table(X, np.zeros(30), spatial=[1, 2]), np.arange(30) % 3
    assert fit_applicability(training, folds, np.array([-1, 5, 5, 5])).columns == (0,)
    assert fit_applicability(training.select([1, 2]), folds).contains(np.empty((3, 0))).all()
    with pytest.raises(InputError, match="2 or more folds"):
        fit_applicability(training, np.zeros(30))
