"""Soil spectra: their units, the splicing of instruments, and the usual treatments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from cloudmap.errors import InputError

Unit = Literal["nm", "um", "cm-1"]
UNITS: tuple[Unit, ...] = get_args(Unit)
LEAST_BANDS = 10
NEAR_INFRARED_ENDS = 2500.0
"""In nanometres. Rentschler et al. (2022) cut both of their instruments here."""

Treatment = Literal["raw", "derivative", "snv derivative"]
TREATMENTS: tuple[Treatment, ...] = get_args(Treatment)


@dataclass(frozen=True, eq=False)
class Scans:
    """One instrument's ``values``, (sample, band), at rising ``wavelengths`` in nanometres."""

    wavelengths: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, bands: np.ndarray, values: np.ndarray, unit: Unit) -> "Scans":
        """From wavelengths or wavenumbers in any order."""
        wavelengths = 1e7 / bands if unit == "cm-1" else bands * (1000 if unit == "um" else 1)
        order = np.argsort(wavelengths)
        return cls(wavelengths[order], values[:, order])


def splice(instruments: Sequence[Scans], at: float | None = None) -> list[Scans]:
    """The instruments from short waves to long, each cut where the next takes over.

    Overlapping ones are cut ``at`` a wavelength: by default 2,500 nm if both reach it, and else
    the middle of their overlap. That wavelength itself goes to the shorter.
    """
    ordered = sorted(instruments, key=lambda own: own.wavelengths[0])
    overlaps = [(b.wavelengths[0], a.wavelengths[-1]) for a, b in pairwise(ordered)]
    if at is not None and not any(low <= at <= high for low, high in overlaps):
        raise InputError(
            f"No two instruments overlap at {at:g} nm. Splice elsewhere, or leave it out."
        )
    cuts = [
        next(
            (cut for cut in (at, NEAR_INFRARED_ENDS) if cut and low <= cut <= high),
            (low + high) / 2,
        )
        for low, high in overlaps
    ]
    kept = [
        (own.wavelengths > low) & (own.wavelengths <= high)
        for own, (low, high) in zip(ordered, pairwise([0, *cuts, np.inf]), strict=True)
    ]
    if (
        any(b.wavelengths[-1] <= a.wavelengths[-1] for a, b in pairwise(ordered))
        or min(map(sum, kept)) < LEAST_BANDS
    ):
        raise InputError(
            "One file's wavelengths lie within another's. Check their units, and give each range once."
        )
    return [
        Scans(own.wavelengths[k], own.values[:, k]) for own, k in zip(ordered, kept, strict=True)
    ]


def treat(instruments: Sequence[np.ndarray], treatment: Treatment) -> np.ndarray:
    """Treat each instrument's (sample, band) values, and set them side by side.

    snv standardises each spectrum (Barnes et al. 1989); derivative is the slope of a quadratic over
    1% of the bands (Savitzky & Golay 1964). A sample's result does not depend on the other samples.
    """
    from scipy.signal import savgol_filter

    treated = []
    for values in instruments:
        if "snv" in treatment:
            spread = values.std(axis=1, keepdims=True)
            values = (values - values.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        if "derivative" in treatment:
            values = savgol_filter(values, max(values.shape[1] // 100 | 1, 5), 2, deriv=1, axis=1)
        treated.append(values)
    return np.hstack(treated)
