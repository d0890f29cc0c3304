"""From values to places in a drawing, with round ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cloudmap.report.wording import number


@dataclass(frozen=True)
class Axis:
    """``low`` is drawn at ``start`` and ``high`` at ``end``."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    def place(self, values: ArrayLike) -> NDArray[np.float64]:
        warp = np.log if self.log else np.asarray
        low, high = warp(self.low), warp(self.high)
        return self.start + (self.end - self.start) * (warp(values) - low) / (high - low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The places and labels of two to six round values.

        >>> Axis(0.5, 10, 0, 95).ticks
        [(15.0, '2'), (35.0, '4'), (55.0, '6'), (75.0, '8'), (95.0, '10')]
        """
        values = self._decades() if self.log and self.high > 10 * self.low else self._steps()
        places = self.place(values).round(1).tolist()
        return [(at, number(value, 8)) for at, value in zip(places, values, strict=True)]

    def _steps(self) -> list[float]:
        least = (self.high - self.low) / 5.5
        power = 10.0 ** math.floor(math.log10(least))
        step = next(m * power for m in (1, 2, 2.5, 5, 10) if m * power >= least)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [step * i for i in range(first, last + 1)]

    def _decades(self) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            values = [m * 10.0**p for p in powers for m in multiples]
            values = [value for value in values if self.low <= value <= self.high]
            if len(values) <= 6:
                break
        return values[:: math.ceil(len(values) / 6)]


def dots(x: NDArray, y: NDArray, decimals: int = 0) -> str:
    """An SVG path that a round line cap turns into a dot at each point."""
    pairs = zip(x.round(decimals).tolist(), y.round(decimals).tolist(), strict=True)
    return "".join(f"M{a:g} {b:g}h0" for a, b in dict.fromkeys(pairs))
