"""A synthetic landscape and its soil."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.grid import Grid

HORIZONS = (0, 12, 30, 60)


def fractal(
    shape: tuple[int, int], falloff: float, rng: np.random.Generator, longest: float = np.inf
) -> NDArray:
    """A standardised random field whose amplitude falls as frequency^−falloff.

    Waves longer than ``longest`` cells are no stronger than those of that length.
    """
    padded = shape[0] * 5 // 4, shape[1] * 5 // 4  # so that opposite edges do not match
    frequency = np.hypot(np.fft.fftfreq(padded[0])[:, None], np.fft.rfftfreq(padded[1]))
    amplitude = np.maximum(frequency, 1 / min(longest, max(padded))) ** -falloff
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(padded)) * amplitude, padded)[
        : shape[0], : shape[1]
    ]
    return ((field - field.mean()) / field.std()).astype(np.float32)


@dataclass(frozen=True)
class Landscape:
    """(y, x) layers. ``unseen`` shapes the soil too, but no covariate shows it.

    ``rock`` is 1 for sandstone, 2 for shale and 3 for limestone.
    """

    grid: Grid
    elevation: NDArray[np.float32]
    greenness: NDArray[np.float32]
    rock: NDArray[np.uint8]
    unseen: NDArray[np.float32]

    @classmethod
    def generate(cls, height: int = 240, width: int = 320, seed: int = 0) -> "Landscape":
        rng, shape = np.random.default_rng(seed), (height, width)
        relief = fractal(shape, 2.3, rng, longest=200)
        greenness = 0.55 + 0.25 * np.tanh(0.6 * fractal(shape, 1.5, rng, longest=80) - 0.3 * relief)
        rock = 1 + np.digitize(fractal(shape, 2.2, rng, longest=150) + 0.4 * relief, [-0.5, 0.6])
        grid = Grid("EPSG:32633", 500_000, 5_300_000, 30, 30, height, width)
        return cls(
            grid,
            420 + 70 * relief,
            greenness,
            rock.astype(np.uint8),
            fractal(shape, 2.0, rng, longest=60),
        )

    def ph(self, depth: float | NDArray) -> NDArray:
        """The true pH at a depth in centimetres: acid on sandstone and on high ground."""
        by_rock = np.array([np.nan, 5.3, 6.2, 7.1])[self.rock]
        return by_rock - (self.elevation - 420) / 200 + 0.2 * self.unseen + 0.01 * depth

    def carbon(self, depth: float | NDArray) -> NDArray:
        """The true organic carbon in g/kg: rich under green cover, thin on slopes and at depth."""
        slope = np.hypot(*np.gradient(self.elevation, self.grid.dy, self.grid.dx))
        return 28 * np.exp(
            2.8 * (self.greenness - 0.55) - 2 * slope + 0.12 * self.unseen - depth / 45
        )

    def survey(self, sites: int = 250, seed: int = 0) -> list[tuple]:
        """Rows of site, x, y, top, bottom, pH and carbon, with uneven horizons and lab noise."""
        rng = np.random.default_rng(seed)
        rows, cols = (rng.uniform(-0.49, n - 0.51, sites) for n in self.grid.window.shape)
        cell = np.round(rows).astype(int), np.round(cols).astype(int)
        edges = np.round(np.outer(rng.uniform(0.7, 1.3, sites), HORIZONS)).astype(int)
        middles = (edges[:, 1:] + edges[:, :-1]) / 2
        noise = rng.standard_normal((2, sites, 1)) + 0.5 * rng.standard_normal((2, *middles.shape))
        # Both properties separate into a map and a trend with depth.
        ph = self.ph(0)[cell][:, None] + 0.01 * middles + 0.15 * noise[0]
        carbon = self.carbon(0)[cell][:, None] * np.exp(0.12 * noise[1] - middles / 45)
        x, y = self.grid.x(cols).round(1), self.grid.y(rows).round(1)
        return [
            (
                f"P{i + 1:03d}",
                x[i],
                y[i],
                edges[i, j],
                edges[i, j + 1],
                round(ph[i, j], 2),
                round(carbon[i, j], 1),
            )
            for i, j in np.ndindex(middles.shape)
        ]
