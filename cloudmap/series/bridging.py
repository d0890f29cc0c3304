"""Bridge the gaps of each cell's series: linearly in time, and level beyond its ends."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(nogil=True, cache=True, error_model="numpy")
def bridge(times: NDArray, values: NDArray, start: int, stop: int) -> tuple[NDArray, NDArray]:
    """Some cells of (date, cell) values as float64 without gaps, and how many valid dates each has."""
    dates, n = len(times), stop - start
    out, counts = np.empty((dates, n)), np.zeros(n, np.int32)
    for date in range(dates):
        row, line = values[date, start:stop], out[date]
        for j in range(n):
            line[j] = row[j]
            counts[j] += abs(row[j]) < np.inf
    if counts.min() == dates:
        return out, counts
    # Row d + 1 holds each cell's latest observation up to date d, and its time.
    before, when = np.empty((dates + 1, n), np.float32), np.empty((dates + 1, n), np.float32)
    after, then = np.empty(n, np.float32), np.empty(n, np.float32)
    for j in range(n):
        before[0, j] = when[0, j] = after[j] = then[j] = np.nan
    for date in range(dates):
        row, time = values[date, start:stop], times[date]
        old, old_time, new, new_time = before[date], when[date], before[date + 1], when[date + 1]
        for j in range(n):
            value, kept, kept_time = row[j], old[j], old_time[j]
            valid = abs(value) < np.inf
            new[j] = value if valid else kept
            new_time[j] = time if valid else kept_time
    for date in range(dates - 1, -1, -1):
        last, last_time, time, line = before[date + 1], when[date + 1], times[date], out[date]
        for j in range(n):
            early, early_time, late, late_time = last[j], last_time[j], after[j], then[j]
            here = early_time == time
            late = early if here else late
            late_time = time if here else late_time
            after[j], then[j] = late, late_time
            between = early + (late - early) * ((time - early_time) / (late_time - early_time))
            level = early if early == early else late
            line[j] = between if between == between else level
    return out, counts
