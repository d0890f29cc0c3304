"""Stratified random sampling: how many sites each stratum gets, and a lottery among its cells."""

import numpy as np

from cloudmap.errors import InputError


def allocate(cells: np.ndarray, sites: int, least: int) -> np.ndarray:
    """Share sites among strata of so many cells: by area, but ``least`` or more, and one a cell at most.

    >>> allocate(np.array([600, 300, 90, 8, 2]), 40, 3).tolist()
    [21, 11, 3, 3, 2]
    """
    floor = np.minimum(least, cells)
    if sites < floor.sum():
        raise InputError(
            f"{len(cells)} strata of at least {least} sites need {floor.sum():,}, not {sites:,}. "
            "Ask for more sites, lower the least count, or merge classes with reclassify."
        )
    if sites > cells.sum():
        raise InputError(
            f"The strata hold {cells.sum():,} cells, too few for {sites:,} sites. Ask for fewer."
        )
    low, high = 0.0, 1.0
    for _ in range(64):
        density = (low + high) / 2
        low, high = (
            (density, high) if np.maximum(density * cells, floor).sum() <= sites else (low, density)
        )
    shares = np.maximum(low * cells, floor)
    counts = shares.astype(np.int64)
    counts[np.argsort(counts - shares, kind="stable")[: sites - counts.sum()]] += 1
    return counts


def tickets(cells: np.ndarray, seed: int) -> np.ndarray:
    """A uniform number in [0, 1) for each cell's index, whichever other cells are asked for.

    The lowest tickets of a stratum are a simple random sample of it, however it is cut into tiles.
    They are the SplitMix64 sequence (Steele et al. 2014), which can be entered anywhere.
    """
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    state = start + cells.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return (state >> np.uint64(11)) * 2.0**-53
