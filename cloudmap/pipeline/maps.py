"""Write a run's maps: one task for each COG, which also fills its part of the Zarr group."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine
from cloudmap.grid import Window
from cloudmap.job.job import file_name
from cloudmap.pipeline.products import Output
from cloudmap.pipeline.statistics import APPLICABLE
from cloudmap.store import mosaic, zarr_maps
from cloudmap.store.cog import Band, Statistics, write_cog
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder

ZARR = "maps.zarr"


@dataclass(frozen=True)
class Map:
    """One statistic of one output, in one COG for each of its ``sheets``.

    ``level`` is its index along the Zarr's depths, if there are any.
    """

    output: Output
    statistic: str
    cube: Cube
    level: tuple[int, ...]
    sheets: tuple[Window, ...]

    @property
    def band(self) -> Band:
        unit = self.output.unit if self.output.statistics.has_unit(self.statistic) else ""
        return Band(f"{self.output.stem}_{self.statistic}", unit, self.statistic == APPLICABLE)

    @property
    def variable(self) -> str:
        return f"{file_name(self.output.name)}_{self.statistic}"

    @property
    def meaning(self) -> str:
        return self.output.statistics.descriptions[self.statistic]

    @property
    def is_mosaic(self) -> bool:
        return self.sheets != (self.cube.grid.window,)

    @property
    def file(self) -> str:
        return self.band.name + (".vrt" if self.is_mosaic else ".tif")

    def cog(self, sheet: Window) -> str:
        return f"{self.band.name}/{sheet.row}_{sheet.col}.tif" if self.is_mosaic else self.file


def plan_maps(cubes: Mapping[Output, Cube], largest_cog: int) -> list[Map]:
    depths = list(dict.fromkeys(output.depth for output in cubes))
    sheets = tuple(mosaic.sheets(next(iter(cubes.values())).tiling, largest_cog))
    return [
        Map(output, statistic, cube, (depths.index(output.depth),) if output.depth else (), sheets)
        for output, cube in cubes.items()
        for statistic in cube.names
    ]


def write_maps(folder: Folder, maps: list[Map], engine: Engine) -> dict[Map, Statistics]:
    depths = dict.fromkeys(own.output.depth for own in maps if own.output.depth)
    variables = {
        own.variable: {"long_name": f"{own.output.name}: {own.meaning}"}
        | ({"units": own.band.unit} if own.band.unit else {})
        for own in maps
    }
    zarr_maps.create_group(
        folder / ZARR, maps[0].cube.tiling, variables, [(d.label, *d) for d in depths]
    )
    tasks = [(own, sheet) for own in maps for sheet in own.sheets]
    totals = {own: Statistics(cells=own.cube.grid.window.size) for own in maps}
    for (own, _), part in zip(
        tasks, engine.map("publish", partial(_write_sheet, folder), tasks), strict=True
    ):
        totals[own].merge(part)
    folder.write_many(
        {
            own.file: mosaic.vrt(
                own.cube.grid, own.band, total, {own.cog(s): s for s in own.sheets}
            )
            for own, total in totals.items()
            if own.is_mosaic
        }
    )
    return totals


def _write_sheet(folder: Folder, task: tuple[Map, Window]) -> Statistics:
    own, sheet = task

    def blocks() -> Iterator[tuple[Window, NDArray]]:
        tiles, fetch = (
            list(own.cube.tiling.tiles(sheet)),
            partial(own.cube.fetch, name=own.statistic),
        )
        with (folder / ZARR).writing() as write:
            for tile, (block, packed) in zip(tiles, folder.overlapped(fetch, tiles), strict=True):
                if packed:
                    index = *own.level, *own.cube.tiling.index(tile)
                    write(zarr_maps.chunk_name(own.variable, index), packed)
                    yield tile.shift(-sheet.row, -sheet.col), block

    return write_cog(folder, own.cog(sheet), own.cube.grid.crop(sheet), own.band, blocks())
