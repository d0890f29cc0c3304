"""Growing one regression tree, compiled.

Covariates arrive as ranks below 4,096. A node's samples are then put in order by setting one bit for
each rank and reading the bits back, which takes linear time where a sort takes n log n.
"""

from typing import Any

import numpy as np
from numba import int64, njit, types, uint64
from numba.extending import intrinsic

RANKS = 64 * 64
LEAF = np.uint32(2**32 - 1)


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    """The position of the lowest set bit: one instruction, which numba has no name for."""
    return types.uint64(word), lambda context, builder, _, args: builder.cttz(
        args[0], context.get_constant(types.boolean, True)
    )


_lowest_bit: Any = intrinsic(_count_trailing_zeros)


@njit(nogil=True, cache=True)
def _uniform(state: np.ndarray) -> float:
    """The next number in [0, 1) from Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * uint64(6364136223846793005) + uint64(1442695040888963407)
    return (state[0] >> uint64(11)) * 2.0**-53


@njit(nogil=True, cache=True, error_model="numpy")
def _best_cut(
    ranks: np.ndarray,
    rows: np.ndarray,
    moments: np.ndarray,
    total: float,
    sums: np.ndarray,
    bits: np.ndarray,
) -> tuple[float, int, int]:
    """The greatest fall in squared error on one covariate, and the ranks either side of that cut.

    ``moments`` holds each row's weight and weighted departure from the node's mean, so the fall is
    proportional to S²/(W(total − W)) for their sums W and S on the left. It is −1 if there is no
    cut. ``sums`` and ``bits`` are scratch space, zero before and after.
    """
    one, words = uint64(1), uint64(0)
    for i in range(len(rows)):
        rank = uint64(ranks[rows[i]])
        sums[rank, 0] += moments[i, 0]
        sums[rank, 1] += moments[i, 1]
        bits[rank >> uint64(6)] |= one << (rank & uint64(63))
        words |= one << (rank >> uint64(6))
    best, below, above, previous = -1.0, 0, 0, 0
    weight = departure = 0.0
    while words:
        word = _lowest_bit(words)
        rank = (word << uint64(6)) + _lowest_bit(bits[word])
        bits[word] &= bits[word] - one
        words ^= uint64(bits[word] == 0) << word
        current = int(int64(rank))
        # At the first rank this is 0/0, and NaN is never the best.
        gain = departure * departure / (weight * (total - weight))
        if gain > best:
            best, below, above = gain, previous, current
        weight += sums[rank, 0]
        departure += sums[rank, 1]
        sums[rank, 0] = sums[rank, 1] = 0.0
        previous = current
    return best, below, above


@njit(nogil=True, cache=True, error_model="numpy")
def _random_cut(
    ranks: np.ndarray, rows: np.ndarray, moments: np.ndarray, total: float, chance: float
) -> tuple[float, int, int]:
    """As ``_best_cut``, for the one cut that lies a share ``chance`` along the node's ranks."""
    low, high = ranks[rows[0]], ranks[rows[0]]
    for i in range(len(rows)):
        low, high = min(low, ranks[rows[i]]), max(high, ranks[rows[i]])
    if low == high:
        return -1.0, 0, 0
    cut = low + int(chance * (high - low))
    weight = departure = 0.0
    for i in range(len(rows)):
        left = ranks[rows[i]] <= cut
        weight += left * moments[i, 0]
        departure += left * moments[i, 1]
    return departure * departure / (weight * (total - weight)), cut, cut + 1


@njit(nogil=True, cache=True)
def _partition(ranks: np.ndarray, rows: np.ndarray, cut: int) -> int:
    """Move the rows of rank up to ``cut`` to the front, and count them."""
    count = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[count] = rows[count], row
        count += ranks[row] <= cut
    return count


@njit(nogil=True, cache=True, error_model="numpy")
def grow_tree(
    ranks: np.ndarray,
    edges: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    copies: np.ndarray,
    columns: np.ndarray,
    mtry: int,
    node_size: int,
    random_cuts: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One tree, as (feature, threshold, child) for each node and (mean, draw) for each leaf.

    ``ranks`` is (d, n), and ``edges`` (d, ranks, 2) the least and greatest value of each rank.
    ``copies`` (n,) counts each row in the bag. Splits use ``columns``, which get shuffled.
    ``Trees`` describes the result.
    """
    state = np.empty(1, np.uint64)
    state[0] = seed
    rows, count = np.empty(len(y), np.uint32), 0
    for row in range(len(y)):
        rows[count] = row
        count += copies[row] > 0
    feature, child = np.empty(2 * count, np.uint32), np.empty(2 * count, np.uint32)
    threshold, spans = np.zeros(2 * count, np.float32), np.empty((2 * count, 2), np.int64)
    means, draws, moments = np.empty(count), np.empty(count), np.empty((count, 2))
    sums, bits = np.zeros((edges.shape[1], 2)), np.zeros(64, np.uint64)
    spans[0, 0], spans[0, 1] = 0, count
    node, nodes, leaves = 0, 1, 0
    while node < nodes:
        start, stop = spans[node, 0], spans[node, 1]
        own = rows[start:stop]
        size, total, mean, varies = _weigh(own, y, weights, copies, moments)
        best, column, below, above = -1.0, 0, 0, 0
        for tried in range(len(columns) if varies and size > node_size else 0):
            if tried >= mtry and best >= 0:
                break
            pick = tried + int(_uniform(state) * (len(columns) - tried))
            columns[tried], columns[pick] = columns[pick], columns[tried]
            ranked = ranks[columns[tried]]
            if random_cuts:
                gain, low, high = _random_cut(ranked, own, moments, total, _uniform(state))
            else:
                gain, low, high = _best_cut(ranked, own, moments, total, sums, bits)
            if gain > best:
                best, column, below, above = gain, columns[tried], low, high
        if best < 0:
            feature[node], child[node], means[leaves] = LEAF, leaves, mean
            draws[leaves] = y[own[_pick(moments, len(own), total * _uniform(state))]]
            leaves += 1
        else:
            feature[node], child[node] = column, nodes
            threshold[node] = _between(edges[column, below, 1], edges[column, above, 0])
            middle = start + _partition(ranks[column], own, below)
            spans[nodes, 0], spans[nodes, 1] = start, middle
            spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, stop
            nodes += 2
        node += 1
    return feature[:nodes], threshold[:nodes], child[:nodes], means[:leaves], draws[:leaves]


@njit(nogil=True, cache=True, error_model="numpy")
def _weigh(
    rows: np.ndarray, y: np.ndarray, weights: np.ndarray, copies: np.ndarray, moments: np.ndarray
) -> tuple[int, float, float, bool]:
    """Fill in ``moments``. Returns the node's size, weight and mean, and whether y varies in it."""
    size, total, excess, first, varies = 0, 0.0, 0.0, y[rows[0]], False
    for i in range(len(rows)):
        row = rows[i]
        moments[i, 0] = weights[row] * copies[row]
        size += copies[row]
        total += moments[i, 0]
        excess += moments[i, 0] * (y[row] - first)
        varies |= y[row] != first
    mean = first + excess / total
    for i in range(len(rows)):
        moments[i, 1] = moments[i, 0] * (y[rows[i]] - mean)
    return size, total, mean, varies


@njit(nogil=True, cache=True)
def _pick(moments: np.ndarray, count: int, weight: float) -> int:
    """The row at which the running sum of weights passes ``weight``."""
    for i in range(count - 1):
        weight -= moments[i, 0]
        if weight < 0:
            return i
    return count - 1


@njit(nogil=True, cache=True)
def _between(low: float, high: float) -> Any:
    """The float32 midpoint, unless it rounds up to ``high``, which has to stay on the right."""
    middle = np.float32(0.5 * low + 0.5 * high)
    return middle if middle < high else low
