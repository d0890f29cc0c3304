"""What can be asked of a terrain covariate."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from cloudmap.errors import InputError, suggest

MULTISCALE = {
    "elevation": "m",
    "slope": "rad",
    "sin_aspect": "1",
    "cos_aspect": "1",
    "mean_curvature": "1/m",
    "profile_curvature": "1/m",
    "plan_curvature": "1/m",
    "flow_accumulation": "m2",
    "twi": "1",
}
"""The attributes of every level of the pyramid, and their units."""

WHOLE = {
    "slope_height": "m",
    "valley_depth": "m",
    "channel_base_level": "m",
    "altitude_above_channels": "m",
    "air_flow_height": "m",
    "downslope_gradient": "1",
}
"""Attributes that need all the analysed cells in one worker's memory."""

UNITS = {
    **MULTISCALE,
    "filled_elevation": "m",
    "generalised_surface": "m",
    "ls_factor": "1",
    "mrvbf": "1",
    "mrrtf": "1",
    **WHOLE,
}

BYTES_PER_WHOLE_CELL = 80


@dataclass(frozen=True)
class TerrainSettings:
    """The job file's keys for terrain, which docs/terrain.md describes. Lengths are in metres.

    ``tile`` fixes the side of the tiles in which terrain is derived. It never changes a value.
    """

    attributes: tuple[str, ...] = tuple(MULTISCALE)
    octaves: int | Literal["auto"] = "auto"
    intermediate: int = 1
    routing: Literal["mfd", "d8"] = "mfd"
    margin: float | None = None
    fill: float = 0.0
    resolution: float | Literal["grid", "source"] = "grid"
    flatness_slope: float = 16.0
    channel_order: int = 5
    wind_towards: int = 135
    downslope_drop: float = 10.0
    whole_cells: int = 1 << 24
    tile: int | None = None

    def __post_init__(self) -> None:
        for attribute in self.attributes:
            if attribute not in UNITS:
                raise InputError(
                    f"{attribute!r} is not a terrain attribute. {suggest(attribute, UNITS)}"
                )
        rules = {
            "attributes": (
                0 < len(set(self.attributes)) == len(self.attributes),
                "one or more, each named once",
            ),
            "octaves": (self.octaves == "auto" or _whole(self.octaves, 0), '"auto", or 0 or more'),
            "intermediate": (self.intermediate in range(4), "0, 1, 2 or 3"),
            "routing": (self.routing in ("mfd", "d8"), '"mfd" or "d8"'),
            "margin": (self.margin is None or 0 <= self.margin < 1e8, "0 or more metres"),
            "resolution": (
                self.resolution in ("grid", "source") or _positive(self.resolution),
                '"grid", "source" or a cell size in metres',
            ),
            "flatness_slope": (_positive(self.flatness_slope), "a slope in percent, above 0"),
            "channel_order": (_whole(self.channel_order, 1), "a Strahler order of 1 or more"),
            "wind_towards": (self.wind_towards in range(0, 360, 45), "0, 45, 90, ... or 315"),
            "downslope_drop": (_positive(self.downslope_drop), "a height in metres, above 0"),
            "whole_cells": (0 < self.whole_cells <= 1 << 29, "from 1 to 536,870,912"),
            "tile": (self.tile is None or _whole(self.tile, 1), "1 or more cells"),
        }
        for key, (holds, remedy) in rules.items():
            if not holds:
                raise InputError(
                    f"Terrain cannot have {key} = {getattr(self, key)!r}. Give {remedy}."
                )


def _whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def _positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < float("inf")
