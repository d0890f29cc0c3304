from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cloudmap.errors import InputError
from cloudmap.models.process.fit import ProcessSettings, fit_process, train_process
from cloudmap.models.process.predictor import ProcessPredictor
from cloudmap.models.training import Column, Training
from tests.models.process.tables import explained, fixed, landscape, table_of

DEFAULT = ProcessSettings()


def tails(predicted, y):
    low, high = predicted.quantile([0.05, 0.95])
    return np.array([np.mean(y < low), np.mean(y > high)])


@pytest.mark.parametrize("size", [None, 40])
def test_variance_includes_noise_and_returns_to_the_prior(size):
    table = landscape(700)
    predictor = fit_process(table, fixed(n_inducing=size))
    near, far = (
        predictor.predict(table.X),
        predictor.predict(table.X[:3] * [[1e3], [1e30], [-1e38]]),
    )
    assert (near.sd() > 0.3**0.5).all()
    assert near.sd().mean() < 0.8 * far.sd().min()
    np.testing.assert_allclose(far.sd(), (1.5 + 0.3 + 0.3) ** 0.5, 1e-5)
    np.testing.assert_allclose(far.mean(), table.y.mean(), 1e-5)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_units_of_target_and_covariates_do_not_matter(factor):
    table, new = landscape(150), landscape(50, seed=1).X
    usual = fit_process(table, DEFAULT).predict(new)
    scaled = fit_process(replace(table, X=table.X / factor, y=table.y * factor), DEFAULT)
    np.testing.assert_allclose(scaled.predict(new / factor).mean() / factor, usual.mean(), 1e-5)
    np.testing.assert_allclose(scaled.predict(new / factor).sd() / factor, usual.sd(), 1e-4)


@pytest.mark.parametrize("n", [200, 1100])
def test_rounding_in_the_inputs_does_not_move_the_map(n):
    table, new = landscape(n, covariates=10), landscape(300, seed=1, covariates=10).X
    table.X[:, 2], new[:, 2] = table.X[:, 2].round(), new[:, 2].round()
    shaken = table.X * (1 + 1e-7 * np.random.default_rng(0).normal(size=table.X.shape))
    shaken[:, -2:] = table.X[:, -2:] + 1e-7
    one, other = (fit_process(replace(table, X=X), DEFAULT).predict(new) for X in (table.X, shaken))
    assert np.abs((one.mean() - other.mean()) / one.sd()).max() < 1e-3
    assert np.abs(one.sd() / other.sd() - 1).max() < 1e-3


@pytest.mark.parametrize("kernel", ["per-covariate", "isotropic", "two-matern"])
@pytest.mark.parametrize("size", [None, 20])
def test_awkward_tables_give_finite_predictions(kernel, size):
    table, settings = landscape(60), ProcessSettings(kernel=kernel, n_inducing=size)
    awkward = [
        *(table.take(np.arange(n)) for n in (1, 2, 3)),
        table.take(np.arange(300) % 5),
        replace(table, X=np.ones_like(table.X)),
        replace(table, X=table.X * [0, 1, 1, 1, 1, 0]),
        replace(table, groups=np.zeros(60, int)),
        replace(table, y=(np.arange(60) == 7) * 100.0, bounds=(0, 100)),
    ]
    for each in awkward:
        found = fit_process(each, settings).predict(landscape(20, seed=1).X)
        assert np.isfinite(
            [found.mean(), found.sd(), found.cdf(10.0), *found.quantile([0.1])]
        ).all()
        assert np.abs(found.mean() - each.y.mean()).max() <= 2 * np.ptp(each.y) + 1e-6


@pytest.mark.parametrize("transform", ["auto", "log", "sqrt", "logit"])
@pytest.mark.parametrize("value", [0.0, 3.7])
def test_a_constant_is_predicted_as_itself(transform, value):
    table = replace(landscape(70), y=np.full(70, value), bounds=(0, 10))
    found = fit_process(table, ProcessSettings(transform=transform)).predict(table.X + 0.5)
    np.testing.assert_allclose([found.mean() - value, found.sd()], 0, atol=1e-8)


def test_repeated_measurements_do_not_narrow_the_intervals():
    table, new = landscape(200), landscape(3000, seed=1)
    repeated = replace(table, groups=np.arange(200)).take(np.arange(600) % 200)
    assert tails(fit_process(repeated, DEFAULT).predict(new.X), new.y).sum() < 0.14


def test_intervals_hold_for_skewed_errors_that_vary_in_size():
    def uneven(n, seed):
        table = landscape(n, seed, noise=0)
        size = np.where(table.X[:, 1] > 0, 1.5, 0.5)
        errors = size * (np.random.default_rng(seed + 5).exponential(size=n) - 1)
        return replace(table, y=table.y - 10 + errors)

    fitted, new = train_process(table := uneven(900, 0), DEFAULT), uneven(5000, 1)
    found = fitted.predictor.predict(new.X)
    np.testing.assert_allclose(tails(found, new.y), 0.05, atol=0.02)
    np.testing.assert_allclose(tails(fitted.held_out, table.y), 0.05, atol=0.02)
    assert found.sd()[new.X[:, 1] > 0.5].mean() > 1.3 * found.sd()[new.X[:, 1] < -0.5].mean()


def test_a_lognormal_property_gets_a_log_and_a_mean_above_its_median():
    table, new = (replace(t, y=np.exp(t.y - 10)) for t in (landscape(600, 2), landscape(5000, 1)))
    predictor = fit_process(table, DEFAULT)
    found = predictor.predict(new.X)
    assert predictor.transform.name == "log"
    assert found.mean().mean() == pytest.approx(new.y.mean(), rel=0.1)
    assert found.quantile([0.5]).mean() < 0.85 * new.y.mean()
    assert predictor.predict(new.X[:1] * 1e3).mean() < table.y.max()


def test_wild_samples_are_discounted():
    table, new = landscape(300), landscape(2000, seed=1)
    table.y[:6] += [9, -9, 9, -9, 9, -9]
    robust, plain = (
        fit_process(table, ProcessSettings(transform="none", calibrate=c)) for c in (True, False)
    )
    assert explained(robust, new) > explained(plain, new) + 0.01


def test_a_detection_limit_keeps_its_share_of_the_probability():
    table, new = (
        replace(t, y=np.where(t.y < 9.3, 8.0, t.y)) for t in (landscape(600), landscape(3000, 1))
    )
    found = fit_process(table, DEFAULT).predict(new.X)
    assert found.cdf(8.5).mean() == pytest.approx(np.mean(new.y == 8), abs=0.05)
    assert tails(found, new.y).sum() < 0.14
    assert found.quantile([0.01]).min() == 8


def test_known_errors_discount_poor_samples():
    table, new = landscape(300, noise=0.3), landscape(2000, seed=1, noise=0.3)
    error = np.where(np.arange(300) % 2, 3.0, 0.0)
    table = replace(table, y=table.y + error * np.random.default_rng(1).normal(size=300))
    told, untold = (fit_process(replace(table, error=e), DEFAULT) for e in (error, None))
    assert explained(told, new) > explained(untold, new) + 0.05


def test_a_source_of_many_useless_layers_does_little_harm():
    table, new = landscape(300, covariates=84), landscape(2000, seed=1, covariates=84)
    rng = np.random.default_rng(2)
    table.X[:, 4:84], new.X[:, 4:84] = rng.normal(size=(300, 80)), rng.normal(size=(2000, 80))
    layers = [
        Column(f"dem{j}", source="dem", attribute=str(j % 8), octave=j // 8) for j in range(80)
    ]
    grouped = replace(table, columns=(*table.columns[:4], *layers, *table.columns[-2:]))
    few = [0, 1, 2, 3, 84, 85]
    best = explained(fit_process(table.select(few), DEFAULT), new.select(few))
    predictor = fit_process(grouped, DEFAULT)
    assert explained(predictor, new) > best - 0.03
    assert explained(predictor, new) > explained(fit_process(table, DEFAULT), new)
    assert predictor.relevance[:2].sum() > predictor.relevance[4:84].sum()


def test_classes_have_no_order_and_an_unseen_one_is_less_certain():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, 200)
    y = np.array([0.0, 5, -3, 1])[codes] + rng.normal(0, 0.5, 200)
    table = Training(
        np.array([[10.0], [11], [12], [-1]])[codes], y, (Column("rock", "categorical"),)
    )
    found = fit_process(table, DEFAULT).predict(np.array([[10.0], [11], [12], [-1], [500]]))
    np.testing.assert_allclose(found.mean()[:4], [0, 5, -3, 1], atol=0.25)
    assert found.sd()[4] > 1.5 * found.sd()[:4].max()


def test_shuffled_values_show_no_skill_even_in_held_out_predictions():
    table, new = landscape(250, covariates=40), landscape(2000, seed=1, covariates=40)
    rng = np.random.default_rng(0)
    table, new = (replace(each, y=rng.permutation(each.y)) for each in (table, new))
    fitted = train_process(table, DEFAULT)
    assert -0.06 < explained(fitted.predictor, new) < 0.01
    assert np.mean((fitted.held_out.mean() - table.y) ** 2) > table.y.var()


def test_meuse_zinc_beats_a_linear_model(data):
    rows = pd.read_csv(data / "data/meuse/samples.csv")
    X, y = rows[["dist", "elev", "x", "y"]].to_numpy(float), rows["zinc"].to_numpy(float)
    table, errors = table_of(X, y), np.zeros((2, len(y)))
    for fold in range(5):
        out, design = np.arange(len(y)) % 5 == fold, np.c_[X - X.mean(axis=0), np.ones(len(y))]
        errors[0, out] = fit_process(table.take(~out), DEFAULT).predict(X[out]).mean() - y[out]
        errors[1, out] = design[out] @ np.linalg.lstsq(design[~out], y[~out])[0] - y[out]
    assert np.mean(errors[0] ** 2) < 0.6 * np.mean(errors[1] ** 2)


def test_a_model_stored_by_the_first_release_predicts_as_it_did():
    with np.load(Path(__file__).with_name("format-1.npz"), allow_pickle=False) as stored:
        found = ProcessPredictor.from_arrays(stored).predict(stored["cells"])
        np.testing.assert_allclose([found.mean(), found.sd()], stored["expected"], 1e-4)
        with pytest.raises(InputError, match="Upgrade"):
            ProcessPredictor.from_arrays({**stored, "format": np.array(2)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.full(20, np.nan)}, "y is not finite"),
        ({"X": np.zeros((20, 2001))}, "2,000"),
        ({"bounds": (0, 1)}, "Row 0"),
    ],
)
def test_bad_tables_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        fit_process(replace(landscape(20), **change), DEFAULT)


def test_the_mean_does_not_jump_between_two_heaps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = np.array([5.0, 20, 21, 60])[
        np.digitize(X[:, 0] + 0.5 * rng.normal(size=600), [-0.7, 0, 0.7])
    ]
    before, after = fit_process(table_of(X, y), ProcessSettings()).shape.heaps
    assert (np.diff(after) <= 8.001 * np.diff(before)).all()
    assert (np.diff(after) > 4 * np.diff(before)).any()


@pytest.mark.parametrize("seed", [1, 2])
def test_a_noiseless_property_of_covariates_with_outliers_is_fitted(seed):
    X = np.random.default_rng(seed).standard_t(1.5, size=(700, 2))
    table = Training(X, np.sin(X[:, 1] / 2), (Column("a"), Column("b")))
    assert explained(fit_process(table, DEFAULT), table) > 0.999


@pytest.mark.parametrize("seed", range(4))
def test_a_heap_at_the_top_of_repeated_sites_becomes_a_bound(seed):
    rng = np.random.default_rng(seed)
    X = np.round(2 * rng.normal(size=(200, 2)))
    table = table_of(
        X, np.minimum(X[:, 0] + rng.normal(size=200), 1), groups=rng.integers(0, 70, 200)
    )
    assert fit_process(table, DEFAULT).transform.upper == 1
