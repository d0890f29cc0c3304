import io
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from cloudmap.errors import InputError
from cloudmap.models.forest.fit import fit_forest, grow_forest
from cloudmap.models.forest.growing import grow
from cloudmap.models.forest.predictor import ForestPredictor
from cloudmap.models.forest.settings import ForestSettings
from tests.models.forest.tables import friedman, table
from tests.requirements import program, unavailable

pytestmark = pytest.mark.filterwarnings("error")
BREIMAN = ForestSettings(splits="best", oblique=False)
QUICK = ForestSettings(trees=100)

RANGER = """
d <- read.csv("stdin"); train <- d[1:400, ]; test <- d[-(1:400), ]
f <- ranger::ranger(y ~ ., train, num.trees = 1000, mtry = 2, quantreg = TRUE,
                    importance = "permutation", num.threads = 1, seed = 1)
q <- predict(f, test, type = "quantiles", quantiles = c(0.05, 0.95))$predictions
cat(f$prediction.error, f$variable.importance, predict(f, test)$predictions, q)
"""


def explained(observed, predicted):
    return 1 - np.mean((observed - predicted) ** 2) / observed.var()


@given(seed=st.integers(0, 999), node_size=st.integers(1, 30), width=st.integers(1, 4))
def test_a_tree_equals_scikit_learns_on_its_bag(seed, node_size, width):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, width)).round(2), rng.normal(size=200)
    weights = rng.uniform(0.2, 1, 200)
    settings = replace(BREIMAN, trees=1, mtry=width, node_size=node_size, seed=seed)
    forest = grow(table(X, y), settings, weights)
    rng = np.random.default_rng(seed)
    rng.integers(2**63, size=1)
    bag = rng.integers(200, size=200)
    assert np.array_equal(np.unique(bag), np.flatnonzero(~forest.unseen[0]))
    theirs = DecisionTreeRegressor(min_samples_split=node_size + 1).fit(
        X[bag], y[bag], weights[bag]
    )
    # Several covariates can cut a small node alike, and then differ on other rows.
    rows = X[bag] if width > 1 else rng.normal(size=(300, 1))
    assert forest.predictor.predict_mean(rows) == pytest.approx(theirs.predict(rows))


def test_the_forest_agrees_with_ranger():
    rscript = program("Rscript")
    if subprocess.run([rscript, "-e", "library(ranger)"], capture_output=True).returncode:
        unavailable("R's ranger is not installed")
    data, text = friedman(700), io.StringIO()
    np.savetxt(text, np.c_[data.X, data.y], delimiter=",", header="a,b,c,d,e,f,g,y", comments="")
    output = subprocess.check_output([rscript, "-e", RANGER], input=text.getvalue(), text=True)
    error, importance, mean, low, high = np.split(np.array(output.split(), float), [1, 8, 308, 608])
    forest = grow_forest(data.take(np.arange(400)), replace(BREIMAN, trees=1000, mtry=2))
    ours = forest.predictor.predict(data.X[400:])
    assert explained(mean, ours.mean()) > 0.995
    assert forest.out_of_bag_error() == pytest.approx(error[0], rel=0.03)
    assert forest.importance() == pytest.approx(importance, rel=0.08, abs=0.1)
    assert np.abs(ours.quantile([0.05, 0.95]) - [low, high]).mean() < 0.1 * data.y.std()


@pytest.mark.parametrize("splits", ["best", "random"])
def test_intervals_follow_the_noise(splits):
    rng = np.random.default_rng(0)
    X = rng.random((7000, 3))
    y = 2 * X[:, 0] + rng.normal(0, np.where(X[:, 1] > 0.5, 1, 0.2))
    settings = ForestSettings(trees=200, node_size=20, splits=splits)
    forest = grow_forest(table(X[:5000], y[:5000]), settings)  # more values than ranks
    for predicted, rows in [
        (forest.predictor.predict(X[5000:]), np.s_[5000:]),
        (forest.out_of_bag(), np.s_[:5000]),
    ]:
        low, high = predicted.quantile([0.05, 0.95])
        assert np.mean((low <= y[rows]) & (y[rows] <= high)) == pytest.approx(0.9, abs=0.05)
        assert predicted.sd()[X[rows, 1] > 0.6].mean() == pytest.approx(1, rel=0.1)
        assert predicted.sd()[X[rows, 1] < 0.4].mean() < 0.5


def test_replicates_and_many_classes_give_no_false_skill():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(150), 3)
    X, y = np.c_[rng.random(150), rng.integers(0, 75, 150)][site], rng.normal(size=150)[site]
    training = table(X, y, categorical=[1])
    assert explained(y, grow_forest(training, QUICK).out_of_bag_mean()) > 0.5
    grouped = replace(training, groups=site * 5 - 9)
    assert explained(y, grow_forest(grouped, QUICK).out_of_bag_mean()) < 0.05


def test_classes_have_no_order_and_an_unseen_one_is_average():
    codes = np.arange(600.0) % 30 + 2**25  # beyond float32's integers
    y = codes % 3
    settings = replace(BREIMAN, trees=20, node_size=300)
    model = fit_forest(table(codes[:, None], y, categorical=[0]), settings)
    assert model.predict_mean(codes[:, None]) == pytest.approx(y)
    assert model.predict_mean(np.array([[-1], [2.0**26]])) == pytest.approx([1, 1], abs=0.5)


def test_slanted_axes_draw_a_diagonal_boundary():
    xy = np.random.default_rng(0).random((2200, 2))
    y = 1.0 * (xy.sum(axis=1) > 1)
    training = table(xy[:200] * 1e4 + 5e6, y[:200], spatial=[0, 1])
    boxes, slanted = (grow_forest(training, replace(QUICK, oblique=o)) for o in (False, True))
    errors = [
        np.mean((f.predictor.predict_mean(xy * 1e4 + 5e6) - y) ** 2) for f in (boxes, slanted)
    ]
    assert errors[1] < 0.6 * errors[0]
    assert slanted.importance() == pytest.approx(slanted.importance()[::-1], rel=0.3)


def test_many_layers_of_one_source_do_not_crowd_out_another():
    rng = np.random.default_rng(0)
    X = rng.random((100, 101))
    loose = table(X, X[:, 0] + rng.normal(0, 0.2, 100))
    layers = (replace(column, source="dem") for column in loose.columns[1:])
    kin = replace(loose, columns=(loose.columns[0], *layers))
    crowded, balanced = (grow_forest(t, replace(QUICK, mtry=5)) for t in (loose, kin))
    assert balanced.out_of_bag_error() < 0.7 * crowded.out_of_bag_error()
    assert np.count_nonzero(balanced.importance()) == 101
    breimans = (fit_forest(t, replace(BREIMAN, trees=5)).predict_mean(X) for t in (loose, kin))
    assert np.array_equal(*breimans)


def test_known_errors_discount_noisy_rows():
    data, test = friedman(400), friedman(500, seed=1)
    error = np.where(np.arange(400) % 2, 20.0, 0)
    noisy = replace(data, y=data.y + np.random.default_rng(2).normal(0, error))
    blind, told = (
        explained(test.y, fit_forest(t, QUICK).predict_mean(test.X))
        for t in (noisy, replace(noisy, error=error))
    )
    assert told > blind + 0.1


def test_tuning_finds_one_covariate_among_many():
    X = np.random.default_rng(0).random((150, 30))
    plain, tuned = (grow_forest(table(X, X[:, 0]), replace(QUICK, tune=t)) for t in (False, True))
    assert tuned.settings.mtry == 30
    assert tuned.out_of_bag_error() < 0.3 * plain.out_of_bag_error()


def test_storage_batches_and_layout_change_nothing():
    data = friedman(1100)
    X = np.c_[data.X[:, 0] // 0.2, data.X[:, 1:]].astype(np.float32)
    model, file = fit_forest(table(X[:99], data.y[:99], [0], [5, 6]), QUICK), io.BytesIO()
    np.savez(file, **model.to_arrays())
    file.seek(0)
    whole = model.predict(X.astype(float))
    part = ForestPredictor.from_arrays(np.load(file)).predict(np.asfortranarray(X[700:]))
    assert np.array_equal(part.table, whole.table[:, 700:])
    assert part.mean() == pytest.approx(whole.mean()[700:], rel=1e-12)
    assert model.predict(X[:0]).quantile([0.5]).shape == (1, 0)


@pytest.mark.parametrize("splits", ["best", "random"])
def test_degenerate_tables(splits):
    settings = replace(QUICK, splits=splits, node_size=1, tune=True)
    single = grow_forest(table(np.ones((1, 2)), np.array([0.1])), settings)
    assert single.predictor.predict(np.zeros((1, 2))).quantile([0.3]).tolist() == [[0.1]]
    assert np.isnan([single.out_of_bag_error(), *single.out_of_bag().cdf(0.1)]).all()
    flat = fit_forest(table(np.ones((40, 2)), np.arange(40.0)), settings)
    assert flat.predict_mean(np.zeros((1, 2))) == pytest.approx([19.5], abs=1)
    close = np.resize([1 + 2.0**-23, 1 + 2.0**-22], (40, 1))
    y = np.arange(40.0) % 2
    assert fit_forest(table(close, y), settings).predict_mean(close) == pytest.approx(y)


def test_bad_input_is_refused():
    for bad in ({"trees": 0}, {"mtry": 0}, {"node_size": -1}, {"splits": "bets"}, {"seed": -1}):
        with pytest.raises(InputError, match=next(iter(bad))):
            ForestSettings(**bad)
    with pytest.raises(InputError, match="0 covariates"):
        fit_forest(table(np.empty((5, 0)), np.ones(5)))
    with pytest.raises(InputError, match="5000 classes"):
        fit_forest(table(np.arange(5000.0)[:, None], np.ones(5000), categorical=[0]))
    with pytest.raises(ValueError, match="needs 7 columns"):
        fit_forest(friedman(20), QUICK).predict(np.ones((1, 3)))
