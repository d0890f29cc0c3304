"""The statistics that a map gives of each cell's distribution, and their names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

APPLICABLE = "applicable"


def quantile_name(level: float) -> str:
    """
    >>> quantile_name(0.05), quantile_name(0.975)
    ('q05', 'q97p5')
    """
    whole, _, fraction = f"{100 * level:.6g}".partition(".")
    return f"q{whole:0>2}" + (f"p{fraction}" if fraction else "")


def threshold_name(value: float) -> str:
    """
    >>> threshold_name(5.5), threshold_name(-2)
    ('above5p5', 'above-2')
    """
    return "above" + np.format_float_positional(value, trim="-").replace(".", "p")


@dataclass(frozen=True)
class Statistics:
    levels: tuple[float, ...]
    thresholds: tuple[float, ...] = ()
    latent: bool = False

    @property
    def names(self) -> list[str]:
        return list(self.descriptions)

    @property
    def descriptions(self) -> dict[str, str]:
        return {
            "mean": "mean",
            "sd": "standard deviation of a new measurement",
            **{
                quantile_name(level): f"{100 * level:g}% quantile of a new measurement"
                for level in self.levels
            },
            **{
                threshold_name(value): f"probability of a measurement above {value:g}"
                for value in self.thresholds
            },
            **(
                {"latent_sd": "standard deviation without measurement noise"} if self.latent else {}
            ),
            APPLICABLE: "1 inside the area of applicability, 0 outside",
        }

    def has_unit(self, name: str) -> bool:
        return name != APPLICABLE and not name.startswith("above")

    def of(self, distribution: Any, applicable: NDArray[np.bool_]) -> list[NDArray]:
        """One (n,) array for each name."""
        return [
            distribution.mean(),
            distribution.sd(),
            *(distribution.quantile(self.levels) if self.levels else ()),
            *(1 - distribution.cdf(value) for value in self.thresholds),
            *([distribution.latent_sd()] if self.latent else ()),
            applicable,
        ]
