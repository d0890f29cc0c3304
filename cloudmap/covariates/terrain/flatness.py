"""MRVBF and MRRTF by tile: the thinned grids are stored, and each tile reads its part of them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.terrain.extent import spacing
from cloudmap.covariates.terrain.steps import Band, Chain
from cloudmap.grid import Tiling, Window
from cloudmap.terrain.derivatives import derivatives
from cloudmap.terrain.flatness import (
    FIRST_RADIUS,
    RADIUS,
    extended,
    flatness,
    interpolation,
    lower_share,
    smoothing,
    thinned,
    thinnings,
)


def plan_flatness(chain: Chain, dem: Band, threshold: float) -> dict[str, Band]:
    grids = [dem]
    for _ in range(thinnings(dem.cube.grid)):
        tiling = Tiling(thinned(grids[-1].cube.grid), dem.tiling.size)
        grids.append(chain.add_tiles(tiling, ["elevation"], _thin, grids[-1])["elevation"])
    return chain.add_tiles(dem.tiling, ["mrvbf", "mrrtf"], _flatness, tuple(grids), threshold)


def _thin(dem: Band, tile: Window) -> list[NDArray]:
    return [dem.filtered(smoothing(dem.cube.grid, tile, step=3))]


def _flatness(grids: tuple[Band, ...], threshold: float, tile: Window) -> NDArray:
    return flatness(_steps(grids, tile), threshold) + 0 * grids[0].read(tile)


def _steps(grids: tuple[Band, ...], tile: Window) -> Iterator[tuple[NDArray, NDArray]]:
    """The slope and the share of lower cells at each step, on the cells of a tile."""

    def on_tile(level: int, make: Callable[[Band, Window], NDArray]) -> NDArray:
        spline = interpolation(grids[0].cube.grid, grids[level].cube.grid, tile)
        return spline.average(extended(extended(make(grids[level], spline.source.grow(2)))))

    slope = on_tile(0, lambda dem, window: _slope(dem, window, dem.read(window.grow(1))))
    yield slope, on_tile(0, partial(_lower, FIRST_RADIUS))
    yield slope, on_tile(0, partial(_lower, RADIUS))
    for level in range(1, len(grids)):
        yield on_tile(level - 1, _smooth_slope), on_tile(level, partial(_lower, RADIUS))


def _lower(radius: int, dem: Band, window: Window) -> NDArray:
    return lower_share(dem.read(window.grow(radius)), radius)


def _smooth_slope(dem: Band, window: Window) -> NDArray:
    return _slope(dem, window, dem.filtered(smoothing(dem.cube.grid, window.grow(1), step=1)))


def _slope(dem: Band, window: Window, z: NDArray) -> NDArray:
    """In percent. ``z`` reaches one cell beyond the window."""
    return 100 * np.tan(derivatives(z, spacing(dem.cube.grid, window.grow(1)))[0])
