"""What can be asked of a terrain covariate."""

from dataclasses import dataclass
from typing import Literal

UNITS = {
    "elevation": "m",
    "slope": "rad",
    "sin_aspect": "1",
    "cos_aspect": "1",
    "mean_curvature": "1/m",
    "profile_curvature": "1/m",
    "plan_curvature": "1/m",
}


@dataclass(frozen=True)
class TerrainSettings:
    attributes: tuple[str, ...] = tuple(UNITS)
    octaves: int | Literal["auto"] = "auto"
