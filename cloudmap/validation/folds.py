"""Random and spatial block folds for cross-validation.

Folds are (n,) integers counted from 0, one for each sample. Samples of one group (a site) always
share a fold, and with fewer groups than folds each group is a fold of its own.
"""

import numpy as np

from cloudmap.errors import InputError

BLOCKS_PER_FOLD = 5


def number_groups(groups: np.ndarray, k: int) -> np.ndarray:
    """Renumber (n,) group labels from 0 without gaps, and refuse what cannot be cross-validated."""
    if k < 2:
        raise InputError(f"Cannot cross-validate with {k} folds. Ask for at least 2.")
    labels, numbers = np.unique(groups, return_inverse=True)
    if len(labels) < 2:
        raise InputError("Cannot cross-validate with fewer than 2 sites. Add samples elsewhere.")
    return numbers


def group_centres(xy: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The (groups, 2) mean of the (n, 2) coordinates in each group, numbered from 0."""
    sums = np.column_stack([np.bincount(numbers, axis) for axis in np.transpose(xy)])
    return sums / np.bincount(numbers)[:, None]


def random_folds(groups: np.ndarray, k: int, seed: int = 0) -> np.ndarray:
    """Deal the groups at random to k folds, whose counts of groups differ by at most one.

    >>> np.bincount(random_folds(np.arange(10), 3)).tolist()
    [4, 3, 3]
    """
    numbers = number_groups(groups, k)
    return (np.random.default_rng(seed).permutation(numbers.max() + 1) % k)[numbers]


def block_folds(
    xy: np.ndarray, groups: np.ndarray, k: int, size: float | None = None, seed: int = 0
) -> np.ndarray:
    """Deal square blocks of ground, in random order, each to the fold with fewest sites so far.

    ``xy`` is (n, 2) and ``size`` is a block's side in the same unit. By default blocks are shrunk
    until about five for each fold hold samples. Fewer such blocks than k give one fold each.
    """
    numbers = number_groups(groups, k)
    sites = group_centres(xy, numbers)
    if size is None:
        size = _default_size(sites, k * BLOCKS_PER_FOLD)
    if not size > 0:
        raise InputError(f"The block size is {size}. Give a positive length in the grid's unit.")
    blocks = _blocks(sites, size)
    counts = np.bincount(blocks)
    if len(counts) < 2:
        raise InputError(f"One block of side {size:g} holds every site. Use a smaller block size.")
    fold_of_block, load = np.empty_like(counts), np.zeros(k, int)
    for block in np.random.default_rng(seed).permutation(len(counts)):
        fold_of_block[block] = load.argmin()
        load[fold_of_block[block]] += counts[block]
    return fold_of_block[blocks][numbers]


def _blocks(sites: np.ndarray, size: float) -> np.ndarray:
    column, row = np.floor((sites - sites.min(axis=0)) / size).T
    return np.unique(column + 1j * row, return_inverse=True)[1]


def _default_size(sites: np.ndarray, wanted: int) -> float:
    wanted = min(wanted, len(np.unique(sites, axis=0)))
    size = float(np.ptp(sites, axis=0).max()) or 1.0
    while _blocks(sites, size).max() + 1 < wanted:
        size *= 0.9
    return size
