"""The keys that say where a covariate's rasters are and how their values are coded."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field, FiniteFloat

from cloudmap.covariates.covariate import Covariate, Workspace
from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.job.section import Locations, Range, Section, as_list
from cloudmap.projection import crs_label, intersects
from cloudmap.sources.asset import Asset, Coding
from cloudmap.sources.header import read_headers


@dataclass(frozen=True)
class Planning:
    """What a covariate may know of the job. The samples' variogram range is in metres."""

    workspace: Workspace
    variogram_range: Callable[[], float | None]


class CovariateSection(Section):
    @abstractmethod
    def plan(self, name: str, planning: Planning) -> Covariate:
        """The covariate, from headers and catalogues alone."""


class Source(Section):
    source: Locations = Field(
        min_length=1, description="A path, glob or URL, or a list of them: a mosaic."
    )
    band: int | str | None = Field(None, description="A band's number, from 1, or its description.")
    scale: FiniteFloat | None = Field(
        None, description="Multiplies stored numbers. Default: the source's."
    )
    offset: FiniteFloat | None = Field(
        None, description="Is added after scaling. Default: the source's."
    )
    nodata: Annotated[tuple[float, ...], BeforeValidator(as_list)] = Field(
        (), description="Stored numbers that mean missing, besides those that the source declares."
    )
    valid_range: Range | None = Field(None, description="Stored numbers outside it are missing.")

    @property
    def coding(self) -> Coding:
        return Coding(self.scale, self.offset, self.nodata, self.valid_range)

    def assets(self, grid: Grid) -> list[Asset]:
        """The mosaic's assets, of which at least one may reach the grid."""
        headers = read_headers(self.source)
        assets = [header.asset(grid, self.band, self.coding) for header in headers]
        if not any(a.footprint is None or intersects(a.footprint, grid.bounds) for a in assets):
            first = headers[0]
            raise InputError(
                f"{first.file.address} does not overlap the grid: it covers {_span(first.bounds)} in "
                f"{crs_label(first.crs)}, and the grid {_span(grid.bounds)} in {crs_label(grid.crs)}. "
                "Check the file and both coordinate systems."
            )
        return assets


def _span(bounds: tuple[float, ...]) -> str:
    return "x {0:.7g} to {2:.7g}, y {1:.7g} to {3:.7g}".format(*bounds)
