"""The real MODIS series, read without cloudmap, and the oracles for them."""

import numpy as np
import pandas as pd
import rasterio

EPOCH = pd.Timestamp("2000-01-01")


def load(data, name, site="modis-mato-grosso"):
    """Dates, and values as (date, y, x)."""
    with rasterio.open(data / "data" / site / f"{name}.tif") as file:
        values = file.read(masked=True).astype(float).filled(np.nan) * file.scales[0]
        return pd.to_datetime(list(file.descriptions)), values.astype(np.float32)


def days(dates):
    return ((dates - EPOCH) / pd.Timedelta(days=1)).to_numpy()


def own_days(dates, day_of_year):
    """Each pixel's day since 2000: of this year's and next year's, the nearer to its composite."""
    candidates = [
        days(pd.to_datetime([f"{year + ahead}-01-01" for year in dates.year]))[:, None, None]
        + day_of_year
        - 1
        for ahead in (0, 1)
    ]
    this, following = (abs(day - days(dates)[:, None, None]) for day in candidates)
    return np.where(this <= following, *candidates)


def least_squares(times, values, order, trend, own=None):
    """Coefficients then residual variance as (layer, y, x), by one lstsq call a pixel."""
    out = np.full((2 + trend + 2 * order, *values.shape[1:]), np.nan)
    for i, j in np.ndindex(values.shape[1:]):
        pairs = np.column_stack([times if own is None else own[:, i, j], values[:, i, j]])
        t, y = np.unique(pairs[np.isfinite(pairs).all(axis=1)], axis=0).T
        columns = [np.ones_like(t)] + [(t - (times[0] + times[-1]) / 2) / 365.25] * trend
        for k in range(1, order + 1):
            columns += [np.cos(2 * np.pi * k * t / 365.25), np.sin(2 * np.pi * k * t / 365.25)]
        if len(t) > len(columns):
            design = np.column_stack(columns)
            beta = np.linalg.lstsq(design, y)[0]
            out[:, i, j] = *beta, np.sum((y - design @ beta) ** 2) / (len(t) - len(columns))
    return out


def interpolated(times, values):
    """(cell, date), with gaps bridged by np.interp."""
    rows = values.reshape(len(times), -1).T.astype(float)
    return np.array([np.interp(times, times[row == row], row[row == row]) for row in rows])
