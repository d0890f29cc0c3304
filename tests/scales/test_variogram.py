import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from cloudmap.errors import InputError
from cloudmap.scales import variogram
from cloudmap.scales.variogram import (
    EmpiricalVariogram,
    VariogramModel,
    empirical_variogram,
    fit_variogram,
    practical_range,
)

# gstat 2.1-0: variogram(log(zinc) ~ 1, meuse), then fit.variogram from vgm(NA, model, NA, NA).
GSTAT_PAIRS = [57, 299, 419, 457, 547, 533, 574, 564, 589, 543, 500, 477, 452, 457, 415]
GSTAT_FITS = [
    ("spherical", None, (0.05065971, 0.59060511, 897.00108), 9.011194e-06),
    ("exponential", None, (0, 0.71865994, 449.76686), 1.628328e-05),
    ("matern", 1.5, (0.095063657, 0.567350909, 201.19303), 1.098124e-05),
]


@pytest.fixture(scope="module")
def meuse(data):
    table = np.loadtxt(
        data / "data/meuse/samples.csv", delimiter=",", skiprows=1, usecols=(0, 1, 5)
    )
    return empirical_variogram(table[:, :2], np.log(table[:, 2]))


def test_bins_equal_gstats(meuse):
    assert meuse.cutoff == pytest.approx(1596.607, abs=1e-3)
    assert meuse.pairs.tolist() == GSTAT_PAIRS
    assert meuse.distance[[0, -1]] == pytest.approx([79.29243746, 1543.202482])
    assert meuse.semivariance[[0, -1]] == pytest.approx([0.1234479349, 0.5748227341])


@pytest.mark.parametrize(("shape", "nu", "parameters", "misfit"), GSTAT_FITS)
def test_models_equal_gstats(meuse, shape, nu, parameters, misfit):
    model = fit_variogram(meuse, shape, nu)
    assert (model.nugget, model.partial_sill, model.range) == pytest.approx(parameters, rel=5e-4)
    assert model.misfit == pytest.approx(misfit, rel=1e-5)


@pytest.mark.parametrize("at_once", [1, 700, 10**6])
def test_each_pair_counts_once_and_edges_belong_below(monkeypatch, at_once):
    monkeypatch.setattr(variogram, "PAIRS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    xy, values = rng.integers(0, 12, (90, 2)), rng.normal(size=90)
    found = empirical_variogram(np.vstack([xy, [0, 0]]), np.append(values, np.nan), 5, 5)
    index, halves = np.ceil(pdist(xy)).clip(1), pdist(values[:, None]) ** 2 / 2
    assert found.semivariance == pytest.approx([halves[index == i].mean() for i in range(1, 6)])


def test_a_matern_is_recovered_with_its_smoothness():
    truth, distance = VariogramModel("matern", 0.2, 1.0, 150, nu=2.5), np.arange(1, 16) * 100.0
    model = fit_variogram(
        EmpiricalVariogram(np.full(15, 9), distance, truth(distance), 1500), "matern"
    )
    assert (model.nu, model.range, model.nugget) == pytest.approx((2.5, 150, 0.2), rel=1e-4)
    assert model(model.practical_range) == pytest.approx(1.15, rel=1e-4)


def test_the_practical_range_of_a_simulated_field():
    rng = np.random.default_rng(0)
    xy = rng.random((900, 2)) * 1000
    covariance = 1 - VariogramModel("spherical", 0, 1, 120)(cdist(xy, xy))
    values = np.linalg.cholesky(covariance) @ rng.normal(size=900)
    assert practical_range(xy, values) == pytest.approx(120, rel=0.25)


@pytest.mark.filterwarnings("error")
def test_the_practical_range_falls_back_to_the_cutoff():
    xy = np.random.default_rng(0).random((200, 2))
    for points, values in [(xy, xy[:, 0]), (xy, np.ones(200)), (xy[:3], xy[:3, 1])]:
        assert practical_range(points, values) == empirical_variogram(points, values).cutoff
    assert practical_range(np.ones((4, 2)), np.arange(4.0)) == 0


def test_bad_requests_are_refused():
    few = empirical_variogram(np.array([[0, 0], [0, 1], [9, 9]]), np.arange(3))
    with pytest.raises(InputError, match="Did you mean 'spherical'"):
        fit_variogram(few, "sperical")
    with pytest.raises(InputError, match="Add samples"):
        fit_variogram(few)
