"""Give one table its own scales."""

import numpy as np

from cloudmap.models.training import Training
from cloudmap.scales.levels import DIRECTIONS, Levels
from cloudmap.scales.protocol import Protocol
from cloudmap.scales.relevance import Curve, relevant_range

MOST_SAMPLES = 3000
"""A larger table's scales are chosen on this many of its rows, drawn at random."""


def choose_scales(training: Training, seed: int) -> np.ndarray:
    """The sorted indices of the columns to keep: the relevant octaves, and all outside pyramids.

    The range comes from out-of-bag sequences on this table alone, so that it can be chosen inside
    a fold. Where no scale explains anything, only the finest level stays.
    """
    levels = Levels.of(training.columns)
    if len(levels.octaves) < 2:
        return np.arange(len(training.columns))
    rows = np.random.default_rng(seed).permutation(len(training.y))[:MOST_SAMPLES]
    table, protocol = training.take(np.sort(rows)), Protocol(seed=seed)
    curves = (
        Curve.of(table, [protocol.run(table.select(own)) for own in levels.sequence(direction)])
        for direction in DIRECTIONS
    )
    finest, coarsest = relevant_range(levels.octaves, *curves) or levels.octaves[[0, 0]]
    return levels.between(finest, coarsest, others=True)
