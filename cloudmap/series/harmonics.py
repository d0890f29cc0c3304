"""Harmonic regression of every pixel's series, on uneven dates with gaps.

    y(t) = mean + trend·(t − t₀) + Σₖ [cosₖ·cos 2πkt + sinₖ·sin 2πkt] + ε,   k = 1 … order

This is equation 2 of Ballabio et al. 2019 with the trend that their text describes. Time t is in
years of 365.25 days since 1 January 2000, and t₀ is the middle of the series. Dates stream through
running sums, so memory does not depend on their number.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.series.days import BATCH, YEAR, Image, counted_once

ATTRIBUTES = ("mean", "trend", "cos", "sin", "amplitude", "phase", "variance")
MOST_WAVES = 182
"""Shorter waves would fall between daily observations."""
MOST_INFLATION = 16.0
"""A pixel is ill-posed if its curve's error variance, averaged over the seasons and years of the
series, is more than this many times that of one observation."""

_Term = tuple[int, int, bool]
"""(t − t₀)^power times the cosine, or sine, of 2πkt: (power, k, is_sine)."""


@dataclass(frozen=True)
class Harmonics:
    """The model. With ``order`` 0 and no trend it is the mean and variance of the series."""

    order: int = 1
    trend: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.order <= MOST_WAVES:
            raise InputError(f"The order of harmonics is {self.order}. Give 0 to {MOST_WAVES}.")

    @property
    def names(self) -> tuple[str, ...]:
        """The layers of a fit.

        ``trend`` is per year. A wave is amplitude·cos(2πkt − phase), with phase in [0, 2π), so the
        first one peaks phase/2π of a year after 1 January. ``variance`` is that of the residuals,
        with n − p degrees of freedom.

        >>> Harmonics(1, trend=False).names
        ('mean', 'cos1', 'sin1', 'amplitude1', 'phase1', 'variance')
        """
        waves = range(1, self.order + 1)
        return (
            *("mean", "trend")[: 1 + self.trend],
            *(f"{part}{k}" for k in waves for part in ("cos", "sin")),
            *(f"{part}{k}" for k in waves for part in ("amplitude", "phase")),
            "variance",
        )

    @property
    def bytes_per_cell(self) -> int:
        """The memory that a fit needs."""
        sums = len(self._moments) + len(self._terms) + 1
        return 8 * sums + 4 * (len(self.names) + 5 * BATCH)

    def fit(
        self, times: NDArray, images: Iterable[Image], days: Iterable[Image] | None = None
    ) -> Image:
        """The layers in ``names`` as (layer, ...), from one image for each of ``times``.

        ``times`` and the optional images of each pixel's own ``days`` count days since the epoch;
        the latter are rounded to whole days. NaN is a gap. A pixel is NaN in every layer if it has
        no more observations than coefficients, or if they leave the curve undetermined.
        """
        from cloudmap.series.normal_equations import NormalEquations  # loads numba

        centre = _middle(times)
        shape, images = _peek(images)
        equations = NormalEquations(int(np.prod(shape)), len(self._moments), len(self._terms))
        if days is None:
            for batch in _batches(zip(images, times, strict=True)):
                when = np.array([time for _, time in batch])
                equations.add([image for image, _ in batch], self._table(when, centre))
        else:
            for batch in _batches(counted_once(zip(images, days, strict=True))):
                when, columns = _whole_days([own for _, own in batch])
                equations.add([image for image, _ in batch], self._table(when, centre), columns)
        out = np.empty((len(self.names), equations.cells), np.float32)
        equations.solve(*self._products(), self._spread(times), MOST_INFLATION, out)
        self._add_polar(out)
        return out.reshape(-1, *shape)

    def require_enough(self, times: NDArray, subject: str) -> None:
        """Refuse dates on which even a pixel without gaps would be ill-posed."""
        if len(times) <= len(self._terms) or not self._inflation(times) <= MOST_INFLATION:
            raise InputError(
                f"{subject} has {len(times)} dates over {np.ptp(times):.0f} days, which cannot "
                f"determine {self.order} harmonics{' and a trend' * self.trend}. Add dates from "
                "other seasons, lower harmonics, or set trend = false."
            )

    def _inflation(self, times: NDArray) -> float:
        """That of a pixel without gaps. Not through ``fit``, so that planning loads no numba."""
        design = self._table(times, _middle(times))[: len(self._terms)]
        vectors, lengths, _ = np.linalg.svd(design, full_matrices=False)
        with np.errstate(all="ignore"):
            return float(self._spread(times) @ ((vectors / lengths) ** 2).sum(axis=1))

    def _spread(self, times: NDArray) -> NDArray[np.float64]:
        """The mean square of each term over the series."""
        span = np.ptp(times) / YEAR
        return np.array([span**2 / 12 if power else 0.5 if k else 1 for power, k, _ in self._terms])

    @property
    def _terms(self) -> list[_Term]:
        waves = [(0, k, sine) for k in range(1, self.order + 1) for sine in (False, True)]
        return [(0, 0, False), *[(1, 0, False)] * self.trend, *waves]

    @property
    def _moments(self) -> list[_Term]:
        """The terms, then what else their products need: O(order) sums, not O(order²)."""
        pairs = itertools.product(self._terms, repeat=2)
        needed = [term for pair in pairs for term, _ in _product(*pair)]
        return list(dict.fromkeys(self._terms + needed))

    def _products(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Each entry of XᵀX as a weighted pair of moments: their numbers and weights, (p, p, 2)."""
        terms, number = self._terms, {term: i for i, term in enumerate(self._moments)}
        table = [[_product(first, second) for second in terms] for first in terms]
        numbers = [[[number[term] for term, _ in pair] for pair in row] for row in table]
        weights = [[[weight for _, weight in pair] for pair in row] for row in table]
        return np.array(numbers, np.int64), np.array(weights)

    def _table(self, days: NDArray, centre: float) -> NDArray[np.float64]:
        """The moments' functions as (moment, day)."""
        angle, years = 2 * np.pi * days / YEAR, (days - centre) / YEAR
        return np.array(
            [
                years**power * (np.sin if sine else np.cos)(k * angle)
                for power, k, sine in self._moments
            ]
        )

    def _add_polar(self, out: Image) -> None:
        first, count = 1 + self.trend, 2 * self.order
        for row in range(first, first + count, 2):
            np.hypot(out[row], out[row + 1], out=out[row + count])
            phase = np.arctan2(out[row + 1], out[row], out=out[row + count + 1])
            phase += np.float32(2 * np.pi) * (phase < 0)


def _product(first: _Term, second: _Term) -> list[tuple[_Term, float]]:
    """The product of two terms as a sum of two, by the product-to-sum identities."""
    (power, j, j_sine), (other, k, k_sine) = first, second
    sine = j_sine != k_sine
    waves = [(j + k, -0.5 if j_sine and k_sine else 0.5), (j - k, -0.5 if sine and k_sine else 0.5)]
    return [
        ((power + other, abs(n), sine and n != 0), weight * (np.sign(n) if sine else 1))
        for n, weight in waves
    ]


def _whole_days(images: list[Image]) -> tuple[NDArray, NDArray[np.uint32]]:
    """The days that the images span, and each pixel's place among them; one past them for NaN."""
    days = np.stack(images).reshape(len(images), -1)
    np.rint(days, out=days)
    first, last = np.nan_to_num([np.fmin.reduce(days, axis=None), np.fmax.reduce(days, axis=None)])
    days -= first
    span = np.arange(float(first), float(last) + 1)
    return span, np.fmin(days, len(span), out=days).astype(np.uint32)


def _peek(images: Iterable[Image]) -> tuple[tuple[int, ...], Iterator[Image]]:
    rest = iter(images)
    first = next(rest)
    return first.shape, itertools.chain([first], rest)


def _batches(items: Iterable[tuple]) -> Iterator[list[tuple]]:
    rest = iter(items)
    while batch := list(itertools.islice(rest, BATCH)):
        yield batch


def _middle(times: NDArray) -> float:
    return (times.max() + times.min()) / 2
