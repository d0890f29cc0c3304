"""The levels of a terrain covariate: how many there are, and the steps that store them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.terrain.attributes import Analysis
from cloudmap.covariates.terrain.extent import cell_size
from cloudmap.covariates.terrain.settings import (
    BYTES_PER_WHOLE_CELL,
    MULTISCALE,
    WHOLE,
    TerrainSettings,
)
from cloudmap.covariates.terrain.steps import Band, Chain, Step
from cloudmap.errors import InputError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.terrain.pyramid import Scale, scales
from cloudmap.terrain.taps import blocks

TOP_CELLS = 8
"""An automatic pyramid keeps at least this many cells across its top level."""
SMALL = 1024
"""A grid of up to this many cells squared is not worth cutting into tiles."""


@dataclass(frozen=True)
class Level:
    """Where each attribute of one scale is stored, at that scale's resolution."""

    scale: Scale
    bands: Mapping[str, Band]


@dataclass(frozen=True)
class Pyramid:
    """``rounds`` run in turn, and the chains within each side by side."""

    elevation: Band
    levels: tuple[Level, ...]
    rounds: tuple[tuple[tuple[Step, ...], ...], ...]

    @classmethod
    def plan(
        cls, dem: Band, grid: Grid, workspace: Workspace, settings: TerrainSettings, octaves: int
    ) -> "Pyramid":
        """``grid`` is that of the base level. The DEM's cells may divide its cells evenly."""
        prepare, base = Chain(workspace), Chain(workspace)
        reductions: dict[float, Chain] = {}
        bands = Analysis(base, dem, settings.attributes, settings).bands()
        elevations = {Scale(): dem}
        if dem.cube.grid != grid:
            tiling = tiled(grid, workspace, settings)
            elevations[Scale()] = _averaged(prepare, tiling, dem)
            bands = {
                name: elevations[Scale()] if band == dem else _averaged(base, tiling, band)
                for name, band in bands.items()
            }
        levels, chains = [Level(Scale(), bands)], [base]
        multiscale = tuple(name for name in settings.attributes if name in MULTISCALE)
        for scale in scales(octaves if multiscale else 0, settings.intermediate)[1:]:
            tiling = tiled(scale.grid(grid), workspace, settings, coarse=True)
            chain = reductions.setdefault(scale.fraction, Chain(workspace))
            reduced = chain.add_tiles(
                tiling, ["elevation"], _reduce, elevations[scale.parent], scale
            )
            elevations[scale] = reduced["elevation"]
            chains.append(Chain(workspace))
            analysis = Analysis(chains[-1], elevations[scale], multiscale, settings)
            levels.append(Level(scale, analysis.bands()))
        rounds = [prepare], reductions.values(), chains
        steps = tuple(tuple(tuple(chain.steps) for chain in group) for group in rounds)
        return cls(elevations[Scale()], tuple(levels), steps)


def tiled(
    grid: Grid, workspace: Workspace, settings: TerrainSettings, coarse: bool = False
) -> Tiling:
    """Every tile is kept, since water and smoothing also come from outside the mapped area.

    A tile of the map needs only a part of a coarse level's tile, so those are made smaller.
    """
    if settings.tile:
        return Tiling(grid, settings.tile)
    if grid.window.size <= SMALL**2:
        return Tiling(grid, max(grid.window.shape))
    return Tiling(grid, max(workspace.tiling.size // (2 if coarse else 1), SMALL // 2))


def count_octaves(
    name: str, grid: Grid, settings: TerrainSettings, variogram_range: float | None
) -> int:
    """Automatically, the top level's cells are the largest that do not exceed the range."""
    if settings.octaves == "auto":
        most = min(grid.window.shape) / TOP_CELLS
        if variogram_range is not None and math.isfinite(variogram_range):
            most = min(most, variogram_range / cell_size(grid))
        return math.floor(math.log2(max(most, 1)))
    most = (max(grid.window.shape) - 1).bit_length()
    if settings.octaves > most:
        raise InputError(
            f"Covariate {name!r} cannot have {settings.octaves} octaves: its {grid.height} × "
            f'{grid.width} cells shrink to one after {most}. Set octaves to "auto" or at most {most}.'
        )
    return settings.octaves


def refuse_too_large(name: str, grid: Grid, settings: TerrainSettings) -> None:
    whole = [attribute for attribute in settings.attributes if attribute in WHOLE]
    if whole and grid.window.size > settings.whole_cells:
        gigabytes = grid.window.size * BYTES_PER_WHOLE_CELL / 1e9
        raise InputError(
            f"Covariate {name!r} analyses {grid.window.size:,} cells, but {', '.join(whole)} can hold "
            f"only {settings.whole_cells:,} in memory. Leave out those attributes, choose a smaller "
            f"margin or a coarser resolution, or raise whole_cells if a worker has {gigabytes:.1f} GB."
        )


def scale_labels(grid: Grid, levels: Sequence[Level]) -> list[str]:
    """The cell size of each level above the base, in whole metres if that tells them apart."""
    sizes = cell_size(grid) * 2 ** np.array([level.scale.octave for level in levels])
    for unit, per_metre in (("m", 1), ("cm", 100), ("um", 1e6)):
        labels = [f"_{size * per_metre:.0f}{unit}" for size in sizes]
        if len(set(labels)) == len(labels):
            break
    return ["", *labels[1:]]


def _reduce(parent: Band, scale: Scale, tile: Window) -> Iterator[NDArray]:
    yield parent.filtered(scale.reduction(parent.cube.grid, tile))


def _averaged(chain: Chain, tiling: Tiling, fine: Band) -> Band:
    factor = fine.cube.grid.width // tiling.grid.width
    return chain.add_tiles(tiling, [fine.name], _average, fine, factor)[fine.name]


def _average(fine: Band, factor: int, tile: Window) -> Iterator[NDArray]:
    """In parts, so that memory does not grow with the factor."""
    out = np.empty(tile.shape, np.float32)
    for part in Tiling(fine.cube.grid.crop(tile), max(2 * fine.tiling.size // factor, 1)).tiles():
        out[part.slices] = fine.filtered(blocks(part.shift(tile.row, tile.col), factor))
    yield out
