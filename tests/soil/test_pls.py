import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from cloudmap.soil import pls
from cloudmap.soil.pls import fit_pls, held_out_predictions


def table(n, bands):
    rng = np.random.default_rng(0)
    X = 5 + rng.normal(size=(n, bands)).cumsum(axis=1)
    return X, X[:, ::7].sum(axis=1) + rng.normal(size=n)


def peer(X, y, seen, count):
    return PLSRegression(count, scale=False).fit(X[seen], y[seen]).predict(X)


@pytest.mark.parametrize("shape", [(40, 300), (200, 20)])
def test_every_fit_and_count_equals_scikit_learns(shape):
    X, y = table(*shape)
    seen = np.arange(len(y)) % 3 != np.arange(3)[:, None]
    found = fit_pls(X, np.where(seen, y, np.nan), seen, 12).predictions()
    for fit, count in [(0, 1), (1, 5), (2, 12)]:
        assert found[fit, count - 1] == pytest.approx(peer(X, y, seen[fit], count), abs=1e-7)


def test_nested_predictions_lack_both_folds(monkeypatch):
    monkeypatch.setattr(pls, "SCORE_BYTES", 4000)
    (X, y), folds = table(40, 30), np.arange(40) % 4
    held = held_out_predictions(X, y, folds, 4)
    for outer, own in np.ndindex(4, 4):
        expected = peer(X, y, (folds != outer) & (folds != own), 4)
        assert held[outer, 3, folds == own] == pytest.approx(expected[folds == own])


def test_components_beyond_the_rank_add_nothing():
    X, y = table(30, 2)
    found = fit_pls(np.tile(X, 10), y[None], np.arange(30)[None] < 20, 8).predictions()[0]
    assert found[-1] == pytest.approx(peer(X, y, np.arange(30) < 20, 2))
