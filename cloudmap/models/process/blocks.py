"""Splitting samples into blocks that are small enough to factor."""

import math

import numpy as np


def members(labels: np.ndarray, least: int = 1) -> list[np.ndarray]:
    """The rows of each distinct label that has at least so many.

    >>> members(np.array([7, 3, 7]))
    [array([1]), array([0, 2])]
    """
    order = np.argsort(labels, kind="stable")
    edges = np.r_[0, np.flatnonzero(np.diff(labels[order])) + 1, len(labels)]
    return [order[edges[i] : edges[i + 1]] for i in np.flatnonzero(np.diff(edges) >= least)]


def compact_blocks(places: np.ndarray, size: int) -> list[np.ndarray]:
    """The rows of ``places``, (n, k), in equal blocks of at most ``size`` neighbours: a k-d tree."""
    # Rounded, so that ties, which gridded covariates are full of, break alike after a tiny change.
    places = places.astype(np.float32)

    def split(rows: np.ndarray) -> list[np.ndarray]:
        count = math.ceil(len(rows) / size)
        if count == 1:
            return [rows]
        axis = places[rows].var(axis=0).argmax()
        rows = rows[np.lexsort((rows, places[rows, axis].round(4)))]
        cut = len(rows) * (count // 2) // count
        return split(rows[:cut]) + split(rows[cut:])

    return split(np.arange(len(places)))


def scattered_blocks(places: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows in blocks of about ``size``, each made of small patches from all over the area.

    A patch keeps the close pairs that reveal noise and short-range structure; the scatter keeps the
    contrasts between regions.
    """
    count = math.ceil(len(places) / size)
    if count == 1:
        return [np.arange(len(places))]
    patches = compact_blocks(places, size // 16)
    order = rng.permutation(len(patches))
    return [np.concatenate([patches[i] for i in order[first::count]]) for first in range(count)]
