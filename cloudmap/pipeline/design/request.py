"""What `cloudmap design` is asked to do, and the sites that answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest

MOST_SITES = {"stratified": 100_000, "variance": 500}


@dataclass(frozen=True)
class DesignRequest:
    """The command's options, under the same names; docs/sampling-design.md describes them."""

    sites: int
    method: Literal["stratified", "variance"] = "stratified"
    by: Sequence[str] = ()
    least: int = 3
    radius: float | None = None
    seed: int = 0
    properties: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.method not in MOST_SITES:
            raise InputError(f"{self.method!r} is not a design. {suggest(self.method, MOST_SITES)}")
        if not 1 <= self.sites <= MOST_SITES[self.method]:
            raise InputError(
                f"A {self.method} design cannot have {self.sites:,} sites. Ask for 1 to "
                f"{MOST_SITES[self.method]:,}."
            )
        if self.least < 0 or self.seed < 0:
            raise InputError("--least or --seed is negative. Give 0 or more.")
        if self.properties if self.method == "stratified" else self.by or self.radius is not None:
            raise InputError(
                "--by and --radius belong to the stratified design, and --property to variance. "
                "Remove the other's."
            )


@dataclass(frozen=True, eq=False)
class Chosen:
    """The cells of the sites, more columns for their table, and a row for each stratum, if any."""

    rows: NDArray
    cols: NDArray
    columns: Mapping[str, Sequence[Any]]
    strata: list[dict[str, Any]] = field(default_factory=list)
