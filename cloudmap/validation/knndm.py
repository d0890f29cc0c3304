"""k-fold nearest neighbour distance matching (kNNDM; Linnenbrink et al. 2024).

Chooses folds so that a held-out site lies as far from the training sites as a map cell does.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cloudmap.errors import InputError
from cloudmap.validation.folds import group_centres, number_groups, random_folds

SIGNIFICANCE = 0.05
CUTS = 100
MOST_PROBES = 5000


def knndm_folds(
    xy: np.ndarray, groups: np.ndarray, targets_xy: np.ndarray, k: int, seed: int = 0
) -> np.ndarray:
    """The (n,) fold of each sample at ``xy`` (n, 2).

    ``targets_xy`` (m, 2) are about 1,000 points spread evenly over the area to be mapped. Unless
    sites are significantly closer to each other than the targets are to them, the result is exactly
    ``random_folds(groups, k, seed)``. Otherwise it is the cut of the sites' Ward tree whose
    test-to-training distances are nearest to the targets', in Wasserstein distance. Beyond 5,000
    sites, those distances are measured from a random 5,000.
    """
    numbers = number_groups(groups, k)
    if len(targets_xy) == 0:
        raise InputError("kNNDM has no points to predict at. Check the grid's area and mask.")
    sites = group_centres(xy, numbers)
    tree = KDTree(sites)
    wanted = tree.query(targets_xy)[0]
    if (
        len(sites) < k + 2
        or shorter_p_value(tree.query(sites, [2])[0][:, 0], wanted) >= SIGNIFICANCE
    ):
        return random_folds(groups, k, seed)
    probes = np.random.default_rng(seed).permutation(len(sites))[:MOST_PROBES]
    best = min(
        _candidates(sites, k),
        key=lambda folds: wasserstein(_distances_to_training(sites, folds, probes), wanted),
        default=None,
    )
    return random_folds(groups, k, seed) if best is None else best[numbers]


def _cdf_gap(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pooled, sorted values, and at each the first empirical cdf minus the second."""
    pooled = np.sort(np.concatenate([first, second]))
    a, b = (np.searchsorted(np.sort(v), pooled, "right") / len(v) for v in (first, second))
    return pooled, a - b


def shorter_p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Smirnov's one-sided test that the first values are smaller: exp(−2D²nm/(n + m))."""
    n, m = len(first), len(second)
    return float(np.exp(-2 * _cdf_gap(first, second)[1].max() ** 2 * n * m / (n + m)))


def wasserstein(first: np.ndarray, second: np.ndarray) -> float:
    """The area between two empirical cdfs."""
    pooled, gap = _cdf_gap(first, second)
    return float(np.abs(gap[:-1]) @ np.diff(pooled))


def ward_merges(points: np.ndarray) -> np.ndarray:
    """Ward's tree of (n, 2) points: (n − 1, 2), a point from each side of each merge, lowest first.

    Follows chains of nearest neighbours between centroids. SciPy's linkage holds every pairwise
    distance, which is 2 GB at 22,000 sites.
    """
    x, y = np.array(points.T, dtype=float, order="C")
    inverse_size, member = np.ones(len(x)), np.arange(len(x))
    merges, heights, chain = [], [], [0]
    for last in range(len(x) - 1, 0, -1):
        live = slice(last + 1)
        while True:
            tip = chain[-1]
            cost = (x[live] - x[tip]) ** 2 + (y[live] - y[tip]) ** 2
            cost /= inverse_size[live] + inverse_size[tip]
            cost[tip] = np.inf
            nearest = int(cost.argmin())
            # A tie goes to the previous link, so that the chain cannot cycle.
            if len(chain) > 1 and cost[chain[-2]] <= cost[nearest]:
                break
            chain = [tip, nearest] if nearest in chain else [*chain, nearest]
        heights.append(cost[chain[-2]])
        kept, gone = sorted(chain[-2:])
        merges.append((member[kept], member[gone]))
        share = inverse_size[kept] / (inverse_size[kept] + inverse_size[gone])
        x[kept] += share * (x[gone] - x[kept])
        y[kept] += share * (y[gone] - y[kept])
        inverse_size[kept] = share * inverse_size[gone]
        for column in (x, y, inverse_size, member):
            column[gone] = column[last]
        chain = [gone if link == last else link for link in chain[:-2]] or [kept]
    return np.array(merges)[np.argsort(heights, kind="stable")]


def cut_tree(merges: np.ndarray, clusters: int) -> np.ndarray:
    """The (n,) cluster of each point, when the tree is cut into so many."""
    n = len(merges) + 1
    joined = coo_array((np.ones(n - clusters), tuple(merges[: n - clusters].T)), shape=(n, n))
    return connected_components(joined, directed=False)[1]


def _candidates(sites: np.ndarray, k: int) -> Iterator[np.ndarray]:
    centred = sites - sites.mean(axis=0)
    along_axis = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    merges = ward_merges(centred)
    for clusters in np.unique(np.geomspace(k, len(sites) - 2, CUTS).round().astype(int)):
        folds = _deal(cut_tree(merges, clusters), along_axis, k)
        # Two folds can hardly ever be exact halves.
        if np.bincount(folds).max() <= len(sites) * max(0.5, 1.5 / k):
            yield folds


def _deal(cluster: np.ndarray, along_axis: np.ndarray, k: int) -> np.ndarray:
    """Give each large cluster a fold, and deal the rest in turn along the principal axis."""
    sizes = np.bincount(cluster)
    order = np.argsort(np.bincount(cluster, along_axis) / sizes, kind="stable")
    is_large = sizes[order] * k >= len(cluster)
    large, small = order[is_large], order[~is_large]
    folds = np.empty_like(sizes)
    folds[large] = np.arange(len(large))
    folds[small] = np.resize(np.arange(len(large), k), len(small))
    return folds[cluster]


def _distances_to_training(sites: np.ndarray, folds: np.ndarray, probes: np.ndarray) -> np.ndarray:
    distances = []
    for fold in np.unique(folds):
        training = KDTree(sites[folds != fold], leafsize=64, balanced_tree=False)
        distances.append(training.query(sites[probes[folds[probes] == fold]])[0])
    return np.concatenate(distances)
