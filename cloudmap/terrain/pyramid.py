"""The Gaussian pyramid (Burt and Adelson 1983), for the mixed scaling of Behrens et al. (2018).

Reducing convolves with k = (1, 4, 6, 4, 1)/16 along each axis and keeps the even cells. Expanding
puts the cells back at even positions and convolves with 2k. Edges are mirrored. An intermediate
level stretches the base by a factor between 1 and 2 and then has a pyramid of its own.

Octave o smooths with a variance of (4ᵒ − 1)/3 cells² on the way down and again on the way up. A
cubic B-spline down and linear interpolation up give a stretch of √2 that same variance, 1/3.

A reduced cell is valid if any cell under its kernel is. Expansion draws on just the cells whose
kernel covered the target, so a valid base cell never meets a gap at any level.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cloudmap.grid import Grid, Window
from cloudmap.terrain.taps import Filter, Taps, mirror, spline, window_axes

_KERNEL = np.array([1, 4, 6, 4, 1]) / 16
_REACH = np.arange(-2, 3)


@dataclass(frozen=True)
class Scale:
    """A level: the base stretched by 2 to the power of ``fraction``, then halved."""

    halvings: int = 0
    fraction: float = 0.0

    @property
    def octave(self) -> float:
        return self.halvings + self.fraction

    @property
    def parent(self) -> Scale:
        """The level that this one is reduced from."""
        return Scale(self.halvings - 1, self.fraction) if self.halvings else Scale()

    def length(self, base: int) -> int:
        """How many cells an axis of the base has at this level."""
        stretched = math.ceil((base - 1) / 2**self.fraction) + 1
        return -(-stretched // 2**self.halvings)

    def grid(self, base: Grid) -> Grid:
        """Every level's first cell has the same centre."""
        dx, dy = base.dx * 2**self.octave, base.dy * 2**self.octave
        left, top = base.left + (base.dx - dx) / 2, base.top - (base.dy - dy) / 2
        height, width = self.length(base.height), self.length(base.width)
        return replace(base, left=left, top=top, dx=dx, dy=dy, height=height, width=width)

    def reduction(self, parent: Grid, window: Window) -> Filter:
        """From the parent level to a window of this one. Apply it with ``average``."""
        axes = zip(parent.window.shape, window_axes(window), strict=True)
        return Filter(*(self._down(np.arange(a, a + n), length) for length, (a, n) in axes))

    def expansion(self, base: Grid, window: Window) -> Filter:
        """From this level to a window of the base, all steps in one. Apply it with ``add_up``."""
        axes = zip(base.window.shape, window_axes(window), strict=True)
        return Filter(*(_expansion(self, length, *axis) for length, axis in axes))

    def _down(self, cells: NDArray, parent: int) -> Taps:
        if self.halvings:
            return Taps.gather(mirror(2 * cells[:, None] + _REACH, parent), _KERNEL)
        index, weights = spline(cells * 2**self.fraction)
        return Taps.gather(mirror(index, parent), weights)

    def _up(self, cells: NDArray, parent: int) -> Taps:
        if self.halvings:
            index, odd = np.divmod(mirror(cells[:, None] + _REACH, parent), 2)
            weights = np.where(odd, 0.0, _KERNEL)
            return Taps.gather(index, weights / weights.sum(axis=1, keepdims=True))
        cell, rest = np.divmod(cells / 2**self.fraction, 1)
        return Taps(cell.astype(np.int64), np.stack([1 - rest, rest], axis=1))


def scales(octaves: int, intermediate: int) -> list[Scale]:
    """The base and every level up to an octave, with ``intermediate`` levels between octaves.

    >>> [scale.octave for scale in scales(2, 1)]
    [0.0, 0.5, 1.0, 1.5, 2.0]
    """
    steps = intermediate + 1
    return [Scale(n // steps, n % steps / steps) for n in range(octaves * steps + 1)]


@lru_cache(maxsize=512)
def _expansion(scale: Scale, base: int, first: int, count: int) -> Taps:
    parent = scale.parent.length(base)
    if scale.parent == Scale():
        return scale._up(np.arange(first, first + count), parent)
    below = _expansion(scale.parent, base, first, count)
    low, cells = below.span
    step, used = scale._up(np.arange(low, low + cells), parent), below.index.ravel() - low
    return below.after(Taps(step.start[used], step.weights[used]))
