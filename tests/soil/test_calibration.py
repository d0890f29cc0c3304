import numpy as np
import pandas as pd
import pytest

from benchmarks.spectra import scikit_learn
from cloudmap.demo.study import NANOMETRES, reflectance
from cloudmap.soil.calibration import calibrate
from cloudmap.validation.folds import random_folds

FOLDS = np.arange(100) % 5


@pytest.fixture
def made():
    """Spectra and carbon of 600 samples, and the carbon of only the first 100."""
    rng = np.random.default_rng(0)
    soil = rng.uniform([0.2, 4, 10, 10, 10], [5, 8, 60, 60, 60], (600, 5))
    return (
        reflectance(soil, NANOMETRES, rng),
        soil[:, 0],
        np.where(np.arange(600) < 100, soil[:, 0], np.nan),
    )


@pytest.mark.parametrize("plain", [False, True])
def test_stated_errors_are_those_of_new_samples(made, plain):
    X, truth, lab = made
    fitted = calibrate([X], lab, FOLDS, plain)
    misses = (fitted.predicted - truth)[100:]
    assert misses.std() < 0.2 * truth.std()
    assert 0.75 < np.std(misses / fitted.error[100:]) < 1.25
    assert np.mean(fitted.far | fitted.unlike | fitted.misfit) < 0.05


def test_a_lab_value_does_not_reach_its_own_prediction(made):
    X, _, lab = made
    changed = lab.copy()
    changed[7] += 3
    before, after = (calibrate([X[:100]], own[:100], FOLDS) for own in (lab, changed))
    assert after.predicted[7] == pytest.approx(before.predicted[7], abs=1e-9)
    assert np.flatnonzero(after.misfit).tolist() == [7]


def test_strange_spectra_are_flagged_and_less_certain(made):
    X, _, lab = made
    X[200] += 0.05 * np.sin(np.arange(X.shape[1]))
    X[201] = reflectance(np.array([[25, 14, 200, 0, 200]]), NANOMETRES, np.random.default_rng(0))
    fitted = calibrate([X], lab, FOLDS)
    assert fitted.unlike[200]
    assert fitted.far[201]
    assert fitted.error[201] > fitted.error[:100].max()


@pytest.mark.parametrize(
    ("name", "column"), [("nirsoil", "CEC"), ("nirsoil", "Nt"), ("geeves", "clay")]
)
def test_real_spectra_are_predicted_as_well_as_by_scikit_learn(data, name, column):
    table = pd.read_csv(data / f"data/spectra-{name}/samples.csv.gz").dropna(subset=column)
    X, y = table.filter(regex=r"^\d+$").to_numpy(), table[column].to_numpy(float)
    test = table["train"].to_numpy() == 0 if "train" in table else np.arange(len(y)) % 4 == 0
    folds = random_folds(np.arange(np.sum(~test)), 10)
    ours = calibrate([X], np.where(test, np.nan, y), folds).predicted[test]
    theirs = scikit_learn(X[~test], y[~test], folds, X[test], scale=False)
    assert np.linalg.norm(ours - y[test]) <= np.linalg.norm(theirs - y[test])
