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
from cloudmap.store import zarr_maps
from cloudmap.store.cog import Band, Statistics, write_cog
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder

ZARR = "maps.zarr"


@dataclass(frozen=True)
class Map:
    """One statistic of one output. ``level`` is its index along the Zarr's depths, if there are any."""

    output: Output
    statistic: str
    cube: Cube
    level: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.output.stem}_{self.statistic}"

    @property
    def variable(self) -> str:
        return f"{file_name(self.output.name)}_{self.statistic}"

    @property
    def unit(self) -> str:
        return self.output.unit if self.output.statistics.has_unit(self.statistic) else ""

    @property
    def meaning(self) -> str:
        return self.output.statistics.descriptions[self.statistic]


def write_maps(
    folder: Folder, cubes: Mapping[Output, Cube], engine: Engine
) -> dict[Map, Statistics]:
    depths = list(dict.fromkeys(output.depth for output in cubes if output.depth))
    maps = [
        Map(output, statistic, cube, (depths.index(output.depth),) if output.depth else ())
        for output, cube in cubes.items()
        for statistic in cube.names
    ]
    variables = {
        own.variable: {
            "long_name": f"{own.output.name}: {own.meaning}",
            **({"units": own.unit} if own.unit else {}),
        }
        for own in maps
    }
    zarr_maps.create_group(
        folder / ZARR, maps[0].cube.tiling, variables, [(d.label, *d) for d in depths]
    )
    return dict(zip(maps, engine.map("publish", partial(_write_map, folder), maps), strict=True))


def _write_map(folder: Folder, own: Map) -> Statistics:
    variable = zarr_maps.open_variable(folder / ZARR, own.variable)

    def blocks() -> Iterator[tuple[Window, NDArray]]:
        for tile in own.cube.tiling.tiles():
            block = own.cube.read(tile, [own.statistic])[0]
            place: tuple = (*own.level, *tile.slices)
            variable[place] = block
            yield tile, block

    band = Band(own.name, own.unit, classes=own.statistic == APPLICABLE)
    return write_cog(folder, f"{own.name}.tif", own.cube.grid, band, blocks())
