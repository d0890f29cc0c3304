"""Bring each profile's horizons to the depths that are mapped, and note what that did to them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.samples.layout import Layering, Variable
from cloudmap.samples.ledger import join_reasons
from cloudmap.samples.observations import RECORD, Observations
from cloudmap.soil.depths import Horizons, spline_means, weighted_means

MOST_HORIZONS = 500
"""Of one profile. More means that a column which is no site id was named as one."""


def harmonise(
    variable: Variable, records: NDArray, depths: NDArray, layering: Layering
) -> list[Observations]:
    """From the ``RECORD`` and the (n, 2) top and bottom of each horizon, which may be changed."""
    thin = depths[:, 0] == depths[:, 1]
    depths[thin, 1] += 1
    note = "a horizon without thickness counted as 1 cm"
    records["note"][thin] = [join_reasons([own, note]) for own in records["note"][thin]]
    bounds = variable.measurand.bounds
    if len(records) and records["value"].min() >= 0:
        bounds = max(bounds[0], 0.0), bounds[1]
    order = np.lexsort((records["value"], depths[:, 1], depths[:, 0], records["site"]))
    starts = np.flatnonzero(np.diff(records["site"][order])) + 1
    profiles = np.split(order, starts) if len(order) else []
    table = np.empty((len(layering.depths), len(profiles)), RECORD)
    for i, profile in enumerate(profiles):
        table[:, i] = list(_profile(records[profile], depths[profile], layering, bounds))
    return [
        Observations(variable.name, depth, row)
        for depth, row in zip(layering.depths, table, strict=True)
    ]


def _profile(
    records: NDArray, depths: NDArray, layering: Layering, bounds: tuple[float, float]
) -> Iterator[tuple]:
    """One profile's record at each standard depth."""
    if len(records) > MOST_HORIZONS:
        raise InputError(
            f"The profile that starts in row {records['rows'][0]} has {len(records):,} horizons, and "
            f"the limit is {MOST_HORIZONS}. Check that samples.site names each profile's own id."
        )
    site, rows = records["site"][0], " ".join(dict.fromkeys(records["rows"]))
    horizons, wanted = Horizons.of(*depths.T), np.array(layering.depths)
    weights, sampled = weighted_means(horizons, wanted)
    covered = sampled
    if layering.method == "spline":
        weights, covered = spline_means(horizons, wanted)
    overlap = "overlapping horizons were averaged" * horizons.overlapping
    for (top, bottom), weight, share, direct in zip(wanted, weights, covered, sampled, strict=True):
        if share == 0 or share < layering.min_coverage - 1e-9:
            yield site, np.nan, 0.0, rows, "", "the horizons cover too little of this depth"
            continue
        own = records["note"][(depths[:, 0] < bottom) & (depths[:, 1] > top)]
        value, held = _mean(weight, records["value"], bounds)
        error = float(np.hypot.reduce(weight * records["error"], initial=0.0))
        notes = join_reasons([*own, overlap, *_coverage_notes(share, direct), held])
        yield site, value, error, rows, notes, ""


def _coverage_notes(covered: float, sampled: float) -> Iterator[str]:
    """Both are shares of a depth. The spline also covers the gaps between horizons."""
    if covered < 1 - 1e-9:
        yield f"the mean of the {covered:.0%} of this depth that the horizons cover"
    if (gap := covered - sampled) > 1e-9:
        yield f"{gap:.0%} of this depth lies in a gap between horizons, and is interpolated"


def _mean(weights: NDArray, measured: NDArray, bounds: tuple[float, float]) -> tuple[float, str]:
    """The weighted mean, and a note if it had to be held within the bounds."""
    value = float(f"{weights @ measured:.12g}")  # so that a constant profile stays exactly that
    if bounds[0] < value < bounds[1]:
        return value, ""
    held = float(np.clip(value, measured.min(), measured.max()))
    note = "the spline left the bounds: held at the nearest measured value"
    return held, "" if np.isclose(value, held) else note
