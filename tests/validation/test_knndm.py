import numpy as np
import pytest
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from cloudmap.validation import knndm
from cloudmap.validation.folds import random_folds

TARGETS = (np.mgrid[:32, :32].reshape(2, -1).T + 0.5) / 32


def test_evenly_spread_sites_get_exactly_the_random_folds():
    xy, groups = qmc.Halton(2, seed=0).random(200), np.arange(200)
    folds = knndm.knndm_folds(xy, groups, TARGETS, 10, seed=3)
    assert np.array_equal(folds, random_folds(groups, 10, seed=3))


@pytest.mark.parametrize("probes", [5000, 100])
def test_clustered_sites_are_tested_as_far_away_as_the_map(monkeypatch, probes):
    monkeypatch.setattr(knndm, "MOST_PROBES", probes)
    rng = np.random.default_rng(0)
    xy = np.repeat(rng.random((20, 2)), 15, axis=0) + rng.normal(0, 0.01, (300, 2))
    groups = np.arange(300)

    def mismatch(folds):
        tested = np.where(folds[:, None] == folds, np.inf, cdist(xy, xy)).min(axis=1)
        return stats.wasserstein_distance(tested, cdist(TARGETS, xy).min(axis=1))

    folds = knndm.knndm_folds(xy, groups, TARGETS, 5)
    assert mismatch(folds) < 0.25 * mismatch(random_folds(groups, 5))
    assert np.bincount(folds).max() <= 150


@pytest.mark.parametrize("clusters", [2, 7, 60, 298])
def test_ward_clusters_equal_scipys(clusters):
    xy = np.random.default_rng(1).normal(size=(300, 2))
    ours = knndm.cut_tree(knndm.ward_merges(xy), clusters)
    theirs = fcluster(linkage(xy, "ward"), clusters, "maxclust")
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_ward_survives_the_ties_of_a_doubled_lattice():
    merges = knndm.ward_merges(np.tile(np.mgrid[:9, :9].reshape(2, -1).T, (2, 1)) * 0.1)
    assert np.bincount(knndm.cut_tree(merges, 81)).tolist() == [2] * 81
    assert not knndm.cut_tree(merges, 1).any()


def test_statistics_equal_scipys():
    rng = np.random.default_rng(2)
    a, b = rng.gamma(2, size=700), rng.gamma(2.15, size=1000)
    assert knndm.wasserstein(a, b) == pytest.approx(stats.wasserstein_distance(a, b))
    theirs = stats.ks_2samp(a, b, alternative="greater", method="asymp").pvalue
    assert knndm.shorter_p_value(a, b) == pytest.approx(theirs, rel=0.15)
