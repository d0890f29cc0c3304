"""More of the synthetic landscape: texture and spectra, as Rentschler et al. (2022) had them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, laplace

from cloudmap.demo.landscape import Landscape
from cloudmap.store.tables import to_csv

INCREMENTS = ((0, 10), (10, 20), (20, 30), (40, 60), (70, 100))
HOLLOWS = (1, 2, 4, 8, 16)
"""In cells: the scale of the hollows in which clay and bases gather, in each increment."""
NANOMETRES = np.arange(840, 3500, 20)
WAVENUMBERS = np.arange(4400, 400, -40)
LAB = ("soc", "ph", "sand", "silt", "clay")
# In nanometres: where each of those properties absorbs, in the near and in the mid infrared.
PEAKS = ((1730, 3420), (2340, 6900), (1100, 12_500), (1900, 9200), (2210, 2760))


def soil_at(
    landscape: Landscape, rows: NDArray, cols: NDArray, depths: NDArray, rng: np.random.Generator
) -> NDArray:
    """(sample, property) values of ``LAB``, in percent but for pH. Clay gathers on shale and at depth."""
    cell, noise = (rows, cols), rng.normal(0, 0.1, (len(LAB), len(rows)))
    rock, low = landscape.rock[cell], (420 - landscape.elevation[cell]) / 200
    texture = np.exp(
        np.array([0.9 * (rock == 1), low, 0.7 * (rock == 2) + depths / 200 - 0.5]) + noise[2:]
    )
    carbon = landscape.carbon(0)[cell] / 10 * np.exp(noise[0] - depths / 45)
    ph = landscape.ph(0)[cell] + 0.01 * depths + noise[1]
    return np.column_stack([carbon, ph, *(100 * texture / texture.sum(axis=0))])


def hollowness(landscape: Landscape, cells: float) -> NDArray:
    """The (y, x) standardised concavity of the land, seen at a scale of so many cells."""
    concavity = laplace(gaussian_filter(landscape.elevation, cells, output=float))
    return concavity / concavity.std()


def reflectance(soil: NDArray, wavelengths: NDArray, rng: np.random.Generator) -> NDArray:
    """(sample, band) by the Beer-Lambert law, with scatter and noise."""
    peaks = np.exp(-((np.log(wavelengths / np.array(PEAKS)[..., None]) / 0.06) ** 2)).sum(axis=1)
    absorbance = 0.3 + (soil / [15, 30, 300, 300, 300]) @ peaks
    scatter = rng.normal(1, 0.03, (len(soil), 1))
    return 10 ** -(scatter * absorbance) + rng.normal(0, 0.002, absorbance.shape)


def spectral_survey(
    landscape: Landscape, sites: int = 130, analysed: int = 97, seed: int = 0
) -> dict[str, bytes]:
    """lab.csv, with values for only ``analysed`` of its samples, and nir.csv and mir.csv for all."""
    rng, grid = np.random.default_rng(seed), landscape.grid
    site, increment = np.divmod(np.arange(sites * len(INCREMENTS)), len(INCREMENTS))
    rows, cols = (
        own[site]
        for own in np.divmod(rng.choice(grid.window.size, sites, replace=False), grid.width)
    )
    depths = np.array(INCREMENTS)[increment]
    one_rock = replace(landscape, rock=np.full_like(landscape.rock, 2))
    soil = soil_at(one_rock, rows, cols, depths.mean(axis=1), rng)
    hollow = np.array([hollowness(landscape, cells) for cells in HOLLOWS])[increment, rows, cols]
    soil += np.outer(np.tanh(hollow), [0, 0.8, -8, -4, 12])
    lab = np.where(rng.permutation(len(soil))[:, None] < analysed, soil.round(2), np.nan)
    names = [f"P{i + 1:03d}-{j + 1}" for i, j in zip(site, increment, strict=True)]

    def table(header: list, values: NDArray) -> bytes:
        return to_csv(
            ["sample", *header],
            ([name, *row] for name, row in zip(names, values.tolist(), strict=True)),
        )

    return {
        "lab.csv": table(
            ["profile", "x", "y", "top", "bottom", *LAB],
            np.column_stack([site + 1, grid.x(cols), grid.y(rows), depths, lab]),
        ),
        "nir.csv": table(NANOMETRES.tolist(), reflectance(soil, NANOMETRES, rng).round(4)),
        "mir.csv": table(WAVENUMBERS.tolist(), reflectance(soil, 1e7 / WAVENUMBERS, rng).round(4)),
    }
