"""The [grid] table: where the map is, how fine, and what is masked."""

import math
from typing import Annotated, Self

import numpy as np
import shapely
from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from cloudmap.covariates.area import Area, ClassMask, Outline
from cloudmap.covariates.covariate import Layer, Workspace
from cloudmap.covariates.mosaic import Mosaic
from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid, Tiling
from cloudmap.job.section import Crs, Location, Section, as_list
from cloudmap.job.source import Source
from cloudmap.projection import crs_label, equal_area_grid, is_metric
from cloudmap.sources import files
from cloudmap.sources.header import read_header
from cloudmap.sources.polygons import read_polygons
from cloudmap.store.folder import Folder

MOST_CELLS = 10**11
MOST_TILES = 250_000
FINEST = 0.25
"""Metres. A finer resolution is nearly always one in degrees."""


class Mask(Section):
    source: Location = Field(
        description="Polygons whose inside is not mapped, or a raster of classes."
    )
    layer: str | None = Field(None, description="The layer of a vector file that has several.")
    exclude: tuple[int, ...] = Field(
        (), description="For a raster: the classes that are not mapped."
    )
    keep: tuple[int, ...] = Field((), description="For a raster: the only classes that are mapped.")

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.exclude and self.keep:
            raise ValueError("give exclude or keep, not both.")
        if self.source.lower().endswith((".tif", ".tiff", ".vrt")) and not self.is_raster:
            raise ValueError(
                "say which classes to remove with exclude = [...], or to map with keep = [...]."
            )
        return self

    @property
    def is_raster(self) -> bool:
        return bool(self.exclude or self.keep)

    def classes(self, workspace: Workspace) -> ClassMask:
        assets = Source.model_validate({"source": self.source}).assets(workspace.grid)
        for header in (read_header(asset.file) for asset in assets):
            if header.nodata in (*self.keep, *self.exclude):
                other = "exclude" if self.keep else "keep"
                raise InputError(
                    f"grid.mask: {header.nodata:g} is the nodata of {header.file.address}, which cannot be "
                    f"told from a gap. List the other classes in {other} instead."
                )
        mosaic = Mosaic.plan(Layer("mask", "grid.mask", categorical=True), assets, workspace)
        return ClassMask(mosaic, self.keep or self.exclude, bool(self.keep))


def _masks(value: object) -> list[object]:
    return [{"source": mask} if isinstance(mask, str) else mask for mask in as_list(value)]


class GridSection(Section):
    like: Location | None = Field(None, description="A projected raster whose grid the map takes.")
    crs: Crs | None = Field(None, description="A projected coordinate system in metres.")
    resolution: FiniteFloat | None = Field(None, description="The side of a cell, in metres.")
    bounds: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = Field(
        None, description="[xmin, ymin, xmax, ymax] in the grid's CRS. Cells start at (xmin, ymax)."
    )
    area: Location | None = Field(None, description="Polygons outside which nothing is mapped.")
    layer: str | None = Field(None, description="The layer of an area file that has several.")
    mask: Annotated[tuple[Mask, ...], BeforeValidator(_masks)] = Field(
        (), description="What is not mapped, such as water and towns: one mask or a list."
    )
    tile: int | None = Field(
        None,
        ge=8,
        le=8192,
        description="The side of a task's tile, in cells. It never changes the result.",
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.like:
            if self.crs or self.bounds or self.resolution is not None:
                raise ValueError(
                    "like sets the crs, resolution and bounds. Remove either it or them."
                )
            return self
        if not self.crs or self.resolution is None or not (self.bounds or self.area):
            raise ValueError(
                'give crs, resolution, and bounds or area; or only like = "raster.tif".'
            )
        if not is_metric(self.crs):
            raise ValueError(
                f"the crs {crs_label(self.crs)} is not projected in metres. Choose one that is, "
                "such as the area's UTM zone or a national grid."
            )
        if self.resolution < FINEST:
            raise ValueError(
                f"the resolution {self.resolution:g} is under {FINEST} m. It is in metres: "
                f"{self.resolution:g} degrees would be about {self.resolution * 111_000:.0f}."
            )
        if self.bounds and not (
            self.bounds[0] < self.bounds[2] and self.bounds[1] < self.bounds[3]
        ):
            raise ValueError("the bounds are out of order. Write [xmin, ymin, xmax, ymax].")
        return self

    def plan(self, cache: Folder) -> tuple[Workspace, Area]:
        grid = _grid_like(self.like) if self.like else self.bounds and self._grid(self.bounds)
        crs, around = (grid.crs, grid.bounds) if grid else (str(self.crs), None)
        within = read_polygons(self.area, crs, self.layer, around).shapes if self.area else None
        grid = grid or self._grid(self._snapped(shapely.total_bounds(within)))
        drawn = (mask for mask in self.mask if not mask.is_raster)
        without = [read_polygons(m.source, crs, m.layer, grid.bounds).shapes for m in drawn]
        outline = Outline(within, np.concatenate([Outline().without, *without]))
        tiling = outline.touched(self._tiling(grid, cache))
        if next(tiling.tiles(), None) is None:
            raise InputError(
                f"grid.area ({self.area}) lies outside the grid. Check both, and their CRS."
            )
        workspace = Workspace(tiling, cache)
        masks = [mask.classes(workspace) for mask in self.mask if mask.is_raster]
        return workspace, Area.plan(outline, masks, workspace)

    def _snapped(self, bounds: np.ndarray) -> Bounds:
        """Out to multiples of the resolution, so that the cells stay put when the area is edited."""
        cells = (bounds / self.resolution).round(6)
        return tuple((np.r_[np.floor(cells[:2]), np.ceil(cells[2:])] * self.resolution).tolist())

    def _grid(self, bounds: Bounds) -> Grid:
        assert self.resolution
        left, bottom, right, top = bounds
        spans = (
            min(span / self.resolution, MOST_CELLS + 1) for span in (top - bottom, right - left)
        )
        height, width = (max(math.ceil(span - 1e-6), 1) for span in spans)
        return Grid(str(self.crs), left, top, self.resolution, self.resolution, height, width)

    def _tiling(self, grid: Grid, cache: Folder) -> Tiling:
        if grid.window.size > MOST_CELLS:
            raise InputError(
                f"The grid has {grid.height:,} × {grid.width:,} cells, and the limit is {MOST_CELLS:,}. "
                "Check grid.resolution and the bounds, which are in metres."
            )
        # Smaller tiles share a small map among the workers; larger ones keep a big map's tasks few.
        # On object storage each chunk is also a request, so the larger ones pay sooner.
        small = grid.window.size <= (2**24 if cache.is_local else 2**22)
        tiling = Tiling(grid, self.tile or (512 if small else 1024))
        if math.prod(tiling.shape) > MOST_TILES:
            raise InputError(
                f"The grid has {math.prod(tiling.shape):,} tiles, over the limit of {MOST_TILES:,}. "
                "Raise grid.tile."
            )
        return tiling


def _grid_like(href: str) -> Grid:
    header = read_header(files.find(href))
    t = header.transform
    if is_metric(header.crs) and t.b == t.d == 0:
        left, _, _, top = header.bounds
        return Grid(header.crs, left, top, abs(t.a), abs(t.e), header.height, header.width)
    fault = (
        "is rotated"
        if is_metric(header.crs)
        else f"is in {crs_label(header.crs)}, not projected in metres"
    )
    raise InputError(
        f"grid.like: {header.file.address} {fault}. Use this equal-area grid instead:\n\n"
        + grid_table(equal_area_grid(header.bounds, header.crs, header.height * header.width))
    )


def grid_table(grid: Grid) -> str:
    """A grid with square cells as a job file would say it."""
    bounds = ", ".join(f"{edge:.12g}" for edge in grid.bounds)
    return f'[grid]\ncrs = "{grid.crs}"\nresolution = {grid.dx:g}\nbounds = [{bounds}]'
