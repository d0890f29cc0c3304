"""Which steps give each attribute of one elevation grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.terrain import whole
from cloudmap.covariates.terrain.drainage import Drainage, Flats, fill
from cloudmap.covariates.terrain.extent import spacing
from cloudmap.covariates.terrain.flatness import plan_flatness
from cloudmap.covariates.terrain.seams import settle
from cloudmap.covariates.terrain.settings import TerrainSettings
from cloudmap.covariates.terrain.steps import Band, Chain
from cloudmap.grid import Window
from cloudmap.terrain import surface
from cloudmap.terrain.derivatives import DERIVATIVES, derivatives
from cloudmap.terrain.indices import ls_factor, wetness_index

_USES = {
    "twi": ("slope",),
    "ls_factor": ("slope", "sin_aspect", "cos_aspect"),
    "slope_height": ("slope",),
    "valley_depth": ("slope",),
    "downslope_gradient": ("slope",),
}


@dataclass(frozen=True)
class Analysis:
    """Adds to a chain the steps that some attributes of a DEM need, and no others."""

    chain: Chain
    dem: Band
    attributes: tuple[str, ...]
    settings: TerrainSettings

    def bands(self) -> dict[str, Band]:
        return {attribute: self._band(attribute) for attribute in self.attributes}

    def _band(self, name: str) -> Band:
        match name:
            case "elevation":
                return self.dem
            case "filled_elevation":
                return self._filled
            case "flow_accumulation":
                return self._area
            case "twi":
                return self._by_tile(name, _wetness, self._area, self._derivatives["slope"])
            case "ls_factor":
                return self._by_tile(name, _ls, self._area, *map(self._band, _USES[name]))
            case "generalised_surface":
                return self._by_tile(name, _generalised, self.dem)
            case "mrvbf" | "mrrtf":
                return plan_flatness(self.chain, self.dem, self.settings.flatness_slope)[name]
            case "altitude_above_channels":
                return self._by_tile(name, _above, self._filled, self._band("channel_base_level"))
        return self._derivatives[name] if name in DERIVATIVES else self._whole(name)

    def _whole(self, name: str) -> Band:
        settings = self.settings
        match name:
            case "air_flow_height":
                return self._at_once(name, whole.air_flow, self.dem, settings.wind_towards)
            case "channel_base_level":
                return self._at_once(
                    name, whole.base, self._filled, self._rank, settings.channel_order
                )
            case "downslope_gradient":
                inputs = self._filled, self._rank, self._band("slope"), settings.downslope_drop
                return self._at_once(name, whole.downslope, *inputs)
        sign = -1 if name == "slope_height" else 1
        return self._at_once(name, whole.depth, self.dem, self._band("slope"), sign)

    @cached_property
    def _derivatives(self) -> dict[str, Band]:
        used = {use for name in self.attributes for use in _USES.get(name, (name,))}
        names = tuple(name for name in DERIVATIVES if name in used)
        return self.chain.add_tiles(self.dem.tiling, names, _derive, self.dem, names)

    @cached_property
    def _filled(self) -> Band:
        return self._step("filled_elevation", fill, self.dem)

    @cached_property
    def _rank(self) -> Band:
        return self._step("flat_rank", settle, Flats(self._filled))

    @cached_property
    def _area(self) -> Band:
        drainage = Drainage(self._filled, self._rank, self.settings.routing)
        return self._step("flow_accumulation", settle, drainage)

    def _step(self, name: str, run: Callable[..., None], *inputs: object) -> Band:
        return self.chain.add(self.dem.tiling, [name], run, *inputs)[name]

    def _at_once(self, name: str, make: Callable[..., NDArray], *inputs: object) -> Band:
        return self.chain.add_whole(self.dem.tiling, name, make, *inputs)

    def _by_tile(self, name: str, make: Callable[..., Iterator], *inputs: object) -> Band:
        return self.chain.add_tiles(self.dem.tiling, [name], make, *inputs)[name]


def _derive(dem: Band, names: tuple[str, ...], tile: Window) -> Iterator[NDArray]:
    window = tile.grow(1)
    layers = derivatives(dem.read(window), spacing(dem.cube.grid, window))
    return (layers[DERIVATIVES.index(name)] for name in names)


def _size(band: Band, tile: Window) -> NDArray[np.float32]:
    return np.sqrt(spacing(band.cube.grid, tile).prod(axis=1, keepdims=True)).astype(np.float32)


def _wetness(area: Band, slope: Band, tile: Window) -> Iterator[NDArray]:
    yield wetness_index(area.read(tile), slope.read(tile), _size(area, tile))


def _ls(area: Band, slope: Band, sine: Band, cosine: Band, tile: Window) -> Iterator[NDArray]:
    width = np.abs(sine.read(tile)) + np.abs(cosine.read(tile))
    yield ls_factor(area.read(tile), slope.read(tile), width, _size(area, tile))


def _generalised(dem: Band, tile: Window) -> Iterator[NDArray]:
    yield surface.generalised_surface(dem.read(tile.grow(surface.RADIUS)))


def _above(upper: Band, lower: Band, tile: Window) -> Iterator[NDArray]:
    yield upper.read(tile) - lower.read(tile)
