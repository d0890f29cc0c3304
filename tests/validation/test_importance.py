import numpy as np
import pytest

from cloudmap.models.training import Column, Training
from cloudmap.validation.importance import Importance, permutation_importance
from tests.models.normal import Normal

COLUMNS = (
    Column("unused"),
    Column("slope_0", source="dem", octave=0),
    Column("slope_1", source="dem", octave=1),
    Column("aspect_1", source="dem", octave=1),
    Column("x", "spatial"),
    Column("y", "spatial"),
)


class Linear:
    columns = (5, 1, 2, 3)
    rows = 0

    def predict(self, X):
        self.rows += len(X)
        return Normal(X @ [0.5, 1, 2, 1], 1)


def linear_table(n):
    X = np.random.default_rng(0).normal(size=(n, 6))
    return Training(X, X @ [0, 1, 2, 1, 0, 0.5], COLUMNS)


def test_a_linear_model_loses_twice_each_squared_slope():
    table, odd = linear_table(4000), np.arange(4000) % 4 == 1
    parts = [permutation_importance(Linear(), table, rows) for rows in (odd, np.flatnonzero(~odd))]
    found = Importance.from_arrays(Importance.pool(parts).to_arrays())
    assert (found.n, found.sources, found.octaves) == (
        4000,
        ("unused", "dem", "coordinates"),
        (0, 1),
    )
    assert found.by_column == pytest.approx([0, 2, 8, 2, 0, 0.5], rel=0.1)
    assert found.by_source == pytest.approx([0, 12, 0.5], rel=0.1)
    assert found.by_octave == pytest.approx([2, 10], rel=0.1)
    assert found.by_source == pytest.approx(0.25 * parts[0].by_source + 0.75 * parts[1].by_source)


def test_the_budget_holds():
    model = Linear()
    permutation_importance(model, linear_table(4000), np.arange(2000), budget=500)
    assert 450 < model.rows <= 500


def test_one_held_out_site_is_enough():
    assert permutation_importance(Linear(), linear_table(50), np.array([3])).by_column[1:4].all()
