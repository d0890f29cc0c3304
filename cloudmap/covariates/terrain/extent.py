"""How much of a DEM is analysed, and how large its cells are on the ground."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.terrain.settings import TerrainSettings
from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid, Window
from cloudmap.projection import parse_crs, reproject, reproject_bounds
from cloudmap.sources.asset import Asset, reaching
from cloudmap.sources.header import Header, read_header

FREE_CELLS = 1 << 22
"""However small the map, this many cells of the DEM may be analysed."""
FREE_PIXELS = 1 << 27
"""Those free cells may cover this many of the DEM's own pixels, all of which are read."""
GROWTH = 4
"""By default the analysis covers at most this many times the map's cells."""

_POLE = 89.999


def spacing(grid: Grid, window: Window) -> NDArray[np.float64]:
    """The width and height in metres of the cells in each row of a window, as (row, 2).

    They are measured on the ellipsoid for grids in degrees or in Mercator's projection.
    """
    crs = parse_crs(grid.crs)
    method = crs.coordinate_operation.method_name if crs.coordinate_operation else ""
    unit = crs.axis_info[0].unit_conversion_factor
    if not (crs.is_geographic or method.startswith(("Mercator", "Popular Visualisation"))):
        return np.tile([grid.dx * unit, grid.dy * unit], (window.height, 1)).astype(np.float64)
    y = grid.y(np.arange(window.row, window.row + window.height))
    if crs.is_geographic:
        latitude = np.clip(y * unit, -math.radians(_POLE), math.radians(_POLE))
        per_unit = np.full_like(y, unit)
        along = per_unit
    else:
        north, latitude, south = (
            np.radians(reproject(0 * y, y + shift, grid.crs, "EPSG:4326")[1])
            for shift in (1, 0, -1)
        )
        west, east = np.radians(reproject(np.arange(2.0), np.zeros(2), grid.crs, "EPSG:4326")[0])
        per_unit, along = (north - south) / 2, np.full_like(y, east - west)
    earth = crs.get_geod()
    assert earth is not None
    squashed = 1 - earth.es * np.sin(latitude) ** 2
    parallel, meridian = np.cos(latitude) / np.sqrt(squashed), (1 - earth.es) / squashed**1.5
    return earth.a * np.stack([parallel * along * grid.dx, meridian * per_unit * grid.dy], axis=1)


def middle_cell(grid: Grid) -> tuple[float, float]:
    """Its width and height in metres."""
    width, height = spacing(grid, Window(grid.height // 2, 0, 1, 1))[0]
    return float(width), float(height)


def cell_size(grid: Grid) -> float:
    """The side in metres of a square with the area of the grid's middle cell."""
    return math.sqrt(math.prod(middle_cell(grid)))


def free_cells(grid: Grid, assets: Sequence[Asset], refinement: int, bounded: bool) -> int:
    """How many map cells ``FREE_CELLS`` and, if ``bounded``, ``FREE_PIXELS`` allow."""
    cells = FREE_CELLS // refinement**2
    if not bounded:
        return cells
    nearest = (reaching(assets, grid.bounds) or assets)[0]
    most = FREE_PIXELS * _pixel_size(read_header(nearest.file), grid) ** 2 / (grid.dx * grid.dy)
    return int(most) if most < cells else cells  # also if the pixel's size is NaN


def analysed(
    grid: Grid, assets: Sequence[Asset], settings: TerrainSettings, free: int = FREE_CELLS
) -> Window:
    """The cells to analyse, on the lattice of the map's grid: the DEM, as far as the margin.

    By default the margin is the widest that stays within ``GROWTH``, or else ``free`` cells.
    """
    side = min(grid.dx, grid.dy)
    dem = _dem_window(grid, assets).grow(math.ceil(settings.fill / side))
    if settings.margin is not None:
        cells = math.ceil(settings.margin / side)
    else:
        cells = _widest_margin(grid.window, dem, free)
    window = grid.window.grow(cells).overlap(dem)
    return window if window.overlap(grid.window).size else grid.window


def search_bounds(grid: Grid, settings: TerrainSettings) -> Bounds:
    """Where to look in a catalogue for the DEM around a map."""
    return grid.crop(analysed(grid, (), settings)).bounds


def _widest_margin(area: Window, dem: Window, free: int) -> int:
    budget = max(GROWTH * area.size, free)
    low, high = 1, budget
    while low < high:
        middle = (low + high + 1) // 2
        fits = area.grow(middle).overlap(dem).size <= budget
        low, high = (middle, high) if fits else (low, middle - 1)
    return low


def _dem_window(grid: Grid, assets: Sequence[Asset]) -> Window:
    """The cells that the DEM touches, or any that could be asked for if that is not known."""
    anywhere = grid.window.grow(1 << 30)
    placed = [(asset, asset.footprint) for asset in assets if asset.footprint]
    if not assets or len(placed) < len(assets):
        return anywhere
    # Footprints have some slack, so the outermost files are asked for their exact bounds.
    outermost = {
        pick(placed, key=lambda pair, side=side: pair[1][side])[0].file  # type: ignore[misc]
        for side, pick in enumerate((min, min, max, max))
    }
    boxes = [reproject_bounds(h.bounds, h.crs, grid.crs) for h in map(read_header, outermost)]
    if None in boxes:
        return anywhere
    left, bottom, right, top = np.array(boxes).T
    rows = np.round((grid.top - np.array([top.max(), bottom.min()])) / grid.dy, 3)
    cols = np.round((np.array([left.min(), right.max()]) - grid.left) / grid.dx, 3)
    row, col = math.floor(rows[0]), math.floor(cols[0])
    return Window(row, col, math.ceil(rows[1]) - row, math.ceil(cols[1]) - col)


def refinement(grid: Grid, assets: Sequence[Asset], resolution: float | str) -> int:
    """How many analysed cells lie along one side of a map cell."""
    if resolution == "grid":
        return 1
    pixel = _pixel_size(read_header(assets[0].file), grid)
    size = pixel if isinstance(resolution, str) else resolution
    if size < pixel / 2:
        raise InputError(
            f"resolution = {size:g} is far finer than {assets[0].file.address}, whose pixels are "
            f'{pixel:.3g} m. Give "source" or a larger size.'
        )
    return max(round(math.sqrt(grid.dx * grid.dy) / size), 1)


def _pixel_size(header: Header, grid: Grid) -> float:
    """The side of a square with the area of the source's pixel in the middle of the map."""
    x = grid.x(np.array([0, 1, 0]) + grid.width // 2)
    y = grid.y(np.array([0, 0, 1]) + grid.height // 2)
    cols, rows = ~header.transform @ reproject(x, y, grid.crs, header.crs)
    pixels = abs(np.linalg.det([cols[1:] - cols[0], rows[1:] - rows[0]]))
    return math.sqrt(grid.dx * grid.dy / pixels)


def refined(grid: Grid, factor: int) -> Grid:
    height, width = grid.height * factor, grid.width * factor
    return replace(grid, dx=grid.dx / factor, dy=grid.dy / factor, height=height, width=width)
