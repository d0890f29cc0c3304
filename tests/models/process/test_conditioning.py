from dataclasses import replace

import numpy as np
import pytest

from cloudmap.models.process import conditioning, many, nystrom
from cloudmap.models.process.fit import fit_process, train_process
from cloudmap.models.process.inducing import choose_basis
from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.tuning import tune
from tests.models.process.tables import explained, fixed, landscape


def test_held_out_equals_refitting_without_each_group():
    table = replace(landscape(60), groups=np.r_[np.arange(30) // 3, 10:40])
    tuned = tune(table, fixed())
    seen, held = tuned.observe(table), train_process(table, fixed()).held_out
    covariance = tuned.kernel.covariance(seen.points, seen.points) + tuned.noise * np.eye(60)
    for group in (0, 7, 25):
        out = table.groups == group
        gain = np.linalg.solve(covariance[~out][:, ~out], covariance[~out][:, out]).T
        variance = np.diag(covariance[out][:, out] - gain @ covariance[~out][:, out])
        errors = (seen.values[out] - gain @ seen.values[~out]) * np.sqrt(1 + 2 / 40)
        np.testing.assert_allclose(seen.values[out] - held.centre[out], errors, atol=1e-6)
        np.testing.assert_allclose(held.width[out] ** 2, variance, atol=1e-6)


def test_nystrom_equals_its_dense_formulas(monkeypatch):
    monkeypatch.setattr(nystrom, "_BLOCK", 64)
    table = landscape(300)
    tuned = tune(table, fixed())
    seen, broad, local = tuned.observe(table), *(Kernel((t,)) for t in tuned.kernel.terms)
    basis = choose_basis(broad, seen.points, 40, seed=0)
    cross = broad.covariance(seen.points, seen.points[basis.rows])
    low_rank = cross @ np.linalg.solve(cross[basis.rows], cross.T)
    np.testing.assert_allclose(basis.loadings @ basis.loadings.T, low_rank, atol=1e-5)

    noise = tuned.noise * np.eye(300)
    inverse = np.linalg.inv(low_rank + noise)
    plain = nystrom.Approximation.build(basis, Kernel(()), seen, tuned.noise).posterior()
    np.testing.assert_allclose(cross @ plain.weights, low_rank @ inverse @ seen.values, atol=1e-4)
    np.testing.assert_allclose(
        plain.residuals, inverse @ seen.values / inverse.diagonal(), atol=1e-4
    )
    root = nystrom.variance_root(basis, noise.diagonal())
    expected = np.diag(low_rank @ inverse @ low_rank)
    np.testing.assert_allclose(((cross @ root.T) ** 2).sum(axis=1), expected, atol=1e-4)
    assert not np.triu(root, 1).any()

    joined = nystrom.Approximation.build(basis, local, seen, tuned.noise).solve_joined()
    whole = low_rank + local.covariance(seen.points, seen.points) + noise
    np.testing.assert_allclose(joined, np.linalg.solve(whole, seen.values), atol=2e-3)


@pytest.fixture(scope="module")
def dense():
    table, new = landscape(1500), landscape(3000, seed=1)
    return table, new, fit_process(table, fixed(n_inducing=1500))


def test_a_small_variance_basis_keeps_the_mean_and_nearly_the_sd(dense):
    table, new, exact = dense
    found, expected = fit_process(table, fixed()).predict(new.X), exact.predict(new.X)
    np.testing.assert_allclose(found.mean(), expected.mean(), atol=1e-4)
    assert np.quantile(np.abs(found.sd() / expected.sd() - 1), 0.99) < 0.1
    assert found.sd().mean() == pytest.approx(expected.sd().mean(), rel=0.01)


def test_a_mean_on_a_fifth_of_the_samples_loses_little(dense, monkeypatch):
    table, new, exact = dense
    monkeypatch.setattr(conditioning, "EXACT_MEAN", 0)
    monkeypatch.setattr(many, "MEAN_BASIS", 300)
    monkeypatch.setattr(many, "STILL_GAINING", np.inf)
    large = fit_process(table, fixed())
    assert [len(each.points) for each in large.expansions] == [512, 300, 1500]
    assert explained(exact, new) - explained(large, new) < 0.005
    again = type(large).from_arrays(large.to_arrays())
    np.testing.assert_array_equal(again.predict(new.X).mean(), large.predict(new.X).mean())


def test_a_basis_that_is_too_small_gives_way_to_every_sample(dense, monkeypatch):
    table, new, exact = dense
    monkeypatch.setattr(conditioning, "EXACT_MEAN", 0)
    monkeypatch.setattr(many, "MEAN_BASIS", 30)
    large = fit_process(table, fixed())
    assert [len(each.points) for each in large.expansions] == [512, 1500, 1500]
    assert np.std(large.predict(new.X).mean() - exact.predict(new.X).mean()) < 0.02


@pytest.mark.parametrize(("harmless", "moved"), [(many._HARMLESS, True), (1e-6, False)])
def test_many_covariates_go_on_a_lattice_if_that_is_harmless(monkeypatch, harmless, moved):
    table, new = landscape(900, covariates=25), landscape(500, seed=1, covariates=25)
    exact = fit_process(table, fixed(25, length=8.0)).predict(new.X)
    monkeypatch.setattr(conditioning, "EXACT_MEAN", 0)
    monkeypatch.setattr(many, "MEAN_BASIS", 30)
    monkeypatch.setattr(many, "_HARMLESS", harmless)
    large = fit_process(table, fixed(25, length=8.0))
    assert (large.expansions[1].steps is not None) == moved
    assert large.expansions[1].precision == "short"
    assert np.std(large.predict(new.X).mean() - exact.mean()) < 0.02
    again = type(large).from_arrays(large.to_arrays())
    np.testing.assert_array_equal(again.predict(new.X).mean(), large.predict(new.X).mean())


def test_a_given_basis_serves_mean_and_variance_and_improves_with_size(dense):
    table, new, exact = dense
    gaps = []
    for size in (30, 300, 1499):
        predictor = fit_process(table, fixed(n_inducing=size))
        assert [len(each.points) for each in predictor.expansions] == [size]
        found, expected = predictor.predict(new.X), exact.predict(new.X)
        gaps.append([np.std(found.mean() - expected.mean()), np.mean(found.sd() - expected.sd())])
    assert (np.diff(gaps, axis=0) < 0).all()
    assert np.abs(gaps[-1]).max() < 0.005
