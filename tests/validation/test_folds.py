import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudmap.errors import InputError
from cloudmap.validation.folds import block_folds, random_folds
from cloudmap.validation.knndm import knndm_folds

DESIGNS = {
    "random": lambda xy, groups, k: random_folds(groups, k),
    "blocks": block_folds,
    "knndm": lambda xy, groups, k: knndm_folds(xy, groups, np.mgrid[:5, :5].reshape(2, -1).T, k),
}


@pytest.mark.parametrize("design", DESIGNS)
@given(sites=st.integers(2, 40), k=st.integers(2, 12), seed=st.integers(0, 99))
def test_a_site_has_one_fold_and_no_fold_is_empty(design, sites, k, seed):
    rng = np.random.default_rng(seed)
    site = rng.permutation(np.repeat(np.arange(sites), rng.integers(1, 4, sites)))
    folds = DESIGNS[design](rng.random((sites, 2))[site], site * 7 - 3, k)
    assert len(set(zip(site, folds, strict=True))) == sites
    assert set(folds) == set(range(min(k, sites)))


def test_random_folds_are_balanced_and_follow_the_seed():
    groups = np.arange(103)
    assert np.ptp(np.bincount(random_folds(groups, 10, 1))) == 1
    assert np.array_equal(random_folds(groups, 10, 1), random_folds(groups, 10, 1))
    assert not np.array_equal(random_folds(groups, 10, 1), random_folds(groups, 10, 2))


def test_a_block_stays_whole():
    xy = np.mgrid[:20, :20].reshape(2, -1).T * 10.0 + 5e6
    folds = block_folds(xy, np.arange(400), 4, size=50).reshape(4, 5, 4, 5)
    assert not np.ptp(folds, axis=(1, 3)).any()
    assert np.bincount(folds.ravel()).tolist() == [100] * 4


@pytest.mark.parametrize(
    ("groups", "k", "size", "message"),
    [
        ([0, 1, 2], 1, None, "at least 2"),
        ([4, 4, 4], 5, None, "fewer than 2 sites"),
        ([0, 1, 2], 2, 0, "positive"),
        ([0, 1, 2], 2, 99, "smaller block"),
    ],
)
def test_impossible_designs_are_refused(groups, k, size, message):
    with pytest.raises(InputError, match=message):
        block_folds(np.arange(6.0).reshape(3, 2), np.array(groups), k, size)
