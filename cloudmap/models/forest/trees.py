"""A forest's trees as flat arrays, and the compiled walks down them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit, uint32, uint64

from cloudmap.models.forest.splitting import LEAF


@dataclass(frozen=True, eq=False)
class Trees:
    """All nodes of all trees, each tree starting at one of ``roots``.

    From a node, a row goes to node ``child`` if its ``feature`` is at most ``threshold``, else to
    the next one. At a leaf ``feature`` is LEAF, and ``child`` indexes ``means`` and ``draws``: the
    mean of the leaf's samples, and one of them drawn at random.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    means: np.ndarray
    draws: np.ndarray

    @classmethod
    def join(cls, trees: Sequence[tuple[np.ndarray, ...]]) -> Self:
        """Lay the results of ``grow_tree`` end to end."""
        feature, threshold, child, means, draws = map(np.concatenate, zip(*trees, strict=True))
        nodes = np.array([len(tree[0]) for tree in trees], np.uint32)
        leaves = (nodes + 1) // 2
        roots, first_leaves = (np.cumsum(c, dtype=np.uint32) - c for c in (nodes, leaves))
        child += np.where(feature == LEAF, first_leaves.repeat(nodes), roots.repeat(nodes))
        return cls(roots, feature, threshold, child, means, draws)

    @property
    def nodes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.feature, self.threshold, self.child


@njit(nogil=True, cache=True)
def find_leaves(
    roots: np.ndarray,
    nodes: tuple[np.ndarray, np.ndarray, np.ndarray],
    values: np.ndarray,
    class_columns: np.ndarray,
    class_slots: np.ndarray,
    class_ranks: np.ndarray,
) -> np.ndarray:
    """The (trees, n) leaf of each row of ``values``, (d, n), whose class columns are overwritten.

    All rows take one step down a tree before any takes the next. The steps are then independent
    and free of branches, so the processor overlaps them.
    """
    feature, threshold, child = nodes
    n = values.shape[1]
    leaves = np.empty((len(roots), n), np.uint32)
    moving = np.empty(n, np.uint32)
    for tree in range(len(roots)):
        for j in range(len(class_columns)):
            for row in range(n):
                values[class_columns[j], row] = class_ranks[tree, class_slots[j, row]]
        at = leaves[tree]
        for row in range(n):
            at[row], moving[row] = roots[tree], row
        count = uint64(0 if feature[roots[tree]] == LEAF else n)
        while count:
            left = uint64(0)
            for i in range(count):
                mover = moving[i]
                node = at[mover]
                node = uint32(child[node] + (values[feature[node], mover] > threshold[node]))
                at[mover], moving[left] = node, mover
                left += uint64(feature[node] != LEAF)
            count = left
        for row in range(n):
            at[row] = child[at[row]]
    return leaves


@njit(nogil=True, cache=True)
def permutation_loss(
    root: int,
    nodes: tuple[np.ndarray, np.ndarray, np.ndarray],
    means: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    donors: np.ndarray,
) -> np.ndarray:
    """One tree's (d,) rise in summed squared error, when a column's values come from ``donors``.

    Only columns on a row's path can change its leaf, so only those are tried.
    """
    feature, threshold, child = nodes
    loss, last_tried = np.zeros(X.shape[1]), np.full(X.shape[1], -1)
    for row in range(len(X)):
        error = (means[_descend(root, nodes, X[row])] - y[row]) ** 2
        node = root
        while feature[node] != LEAF:
            column = feature[node]
            own = X[row, column]
            if last_tried[column] != row:
                last_tried[column], X[row, column] = row, X[donors[row], column]
                loss[column] += (means[_descend(node, nodes, X[row])] - y[row]) ** 2 - error
                X[row, column] = own
            node = child[node] + (own > threshold[node])
    return loss


@njit(nogil=True, cache=True)
def _descend(node: int, nodes: tuple[np.ndarray, np.ndarray, np.ndarray], row: np.ndarray) -> int:
    feature, threshold, child = nodes
    while feature[node] != LEAF:
        node = child[node] + (row[feature[node]] > threshold[node])
    return child[node]
