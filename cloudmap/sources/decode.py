"""Turn a band's stored numbers into float32 values, with NaN as the only mark of a missing one."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import MaskFlags

from cloudmap.errors import InputError
from cloudmap.grid import Window
from cloudmap.sources.asset import Asset, Coding
from cloudmap.sources.bands import Bands

LARGEST_CODE = 2**24
"""Float32 holds every whole number up to here."""
_FILL = 1e36
"""No measurement is this large, but the usual fill values of floats are, rounded or not."""
_WORTH_A_TABLE = 1 << 16


def decode(
    dataset: rasterio.DatasetReader, asset: Asset, part: Window, classes: bool, bands: Bands
) -> NDArray[np.float32]:
    """Read pixels that lie inside the file. Classes are never scaled."""
    index = asset.band - 1
    if index >= dataset.count:
        raise InputError(
            f"{asset.file.address} has no band {asset.band}. Choose one from 1 to {dataset.count}."
        )
    declared = dataset.nodatavals[index]
    coding = asset.coding.over(
        Coding(
            dataset.scales[index], dataset.offsets[index], () if declared is None else (declared,)
        )
    )
    stored = bands.read(dataset, asset.band, part)
    values = to_values(stored, replace(coding, scale=1, offset=0) if classes else coding)
    if MaskFlags.per_dataset in dataset.mask_flag_enums[index]:
        where = rasterio.windows.Window(part.col, part.row, part.width, part.height)
        values[dataset.read_masks(asset.band, window=where) == 0] = np.nan
    if classes:
        _check_codes(stored, values, asset)
    return values


def to_values(stored: NDArray, coding: Coding) -> NDArray[np.float32]:
    """Stored numbers as values. An array of float32 may be changed in place."""
    if stored.dtype.kind in "iu" and stored.itemsize <= 2 and stored.size > _WORTH_A_TABLE:
        # One look-up a pixel costs a fraction of the separate passes that mask and scale.
        table = _table(stored.dtype.str, coding)
        return table.take(stored.view(f"u{stored.itemsize}"), mode="wrap")
    missing = _missing(stored, coding)
    scale, offset = 1 if coding.scale is None else coding.scale, coding.offset or 0
    with np.errstate(over="ignore"):
        if scale != 1 or offset != 0:
            stored = np.multiply(stored, np.float64(scale), dtype=np.float64)
            stored += offset
        values = stored.astype(np.float32, copy=False)
    np.putmask(values, missing, np.nan)
    return values


@lru_cache(maxsize=32)
def _table(dtype: str, coding: Coding) -> NDArray[np.float32]:
    size = np.dtype(dtype).itemsize
    return to_values(np.arange(256**size, dtype=f"u{size}").view(dtype), coding)


def _missing(stored: NDArray, coding: Coding) -> NDArray[np.bool_]:
    missing = np.abs(stored) > _FILL if stored.dtype.kind == "f" else np.zeros(stored.shape, bool)
    with np.errstate(over="ignore"):
        for nodata in set(coding.nodata):
            whole = stored.dtype.kind != "f" and float(nodata).is_integer()
            missing |= stored == (int(nodata) if whole else nodata)
    if coding.valid_range:
        missing |= (stored < coding.valid_range[0]) | (stored > coding.valid_range[1])
    return missing


def _check_codes(stored: NDArray, values: NDArray, asset: Asset) -> None:
    if stored.dtype.kind != "f" and stored.itemsize <= 2:
        return
    wrong = (
        (stored > np.floor(stored)) | (stored > LARGEST_CODE) | (stored < -LARGEST_CODE)
    ) & ~np.isnan(values)
    if wrong.any():
        raise InputError(
            f"{asset.file.address} is read as classes, but holds {stored[wrong][0]:g}. Class codes "
            f"are whole numbers up to {LARGEST_CODE:,}: declare it as nodata, renumber the classes, "
            'or use kind = "numeric".'
        )
