"""Climate covariates: monthly normals on the grid, and the bioclimatic variables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from numpy.typing import NDArray

from cloudmap.climate import bioclim
from cloudmap.climate.normals import Normals
from cloudmap.covariates.covariate import Layer, Workspace
from cloudmap.covariates.engine import Engine, complete
from cloudmap.covariates.ingest import ingest_sources
from cloudmap.covariates.stored import Images, StoredLayers
from cloudmap.errors import InputError
from cloudmap.grid import Window
from cloudmap.sources.reader import Reader
from cloudmap.store.cube import Cube

VERSION = 1


@dataclass(frozen=True)
class Monthly:
    """One variable's source, and the cube of its twelve normals."""

    normals: Normals
    images: Images
    cube: Cube

    @classmethod
    def plan(cls, normals: Normals, images: Images, workspace: Workspace) -> "Monthly":
        subject = f"{normals.variable} ({images.address})"
        normals.require_months([dated.date for dated in images.dates], subject)
        names = [f"{normals.variable}{month:02}" for month in range(1, 13)]
        recipe = ("normals", VERSION, normals, images)
        return cls(normals, images, workspace.cube("ingest", names, recipe))

    def ingest(self, engine: Engine) -> None:
        ingest_sources(engine, self.cube, [self.images], partial(_each_month, self.normals))
        valid = self.cube.valid_cells()
        if not valid.all():
            raise InputError(
                f"{self.normals.variable} ({self.images.address}) has no valid cell on the grid in "
                f"month {valid.argmin() + 1}. Check its extent, nodata and valid_range."
            )


@dataclass(frozen=True)
class Climate(StoredLayers):
    """``monthly`` names the variables whose normals are layers too."""

    name: str
    sources: tuple[Monthly, ...]
    monthly: tuple[str, ...]
    numbers: tuple[int, ...]
    derived: Cube | None

    @classmethod
    def plan(
        cls,
        name: str,
        sources: Sequence[Monthly],
        monthly: Sequence[str],
        numbers: Sequence[int],
        workspace: Workspace,
    ) -> "Climate":
        """``numbers`` are those of the bioclimatic variables."""
        recipe = ("bioclim", VERSION, [source.cube for source in sources])
        names = [bioclim.layer_name(number) for number in numbers]
        derived = workspace.cube("derive", names, recipe) if numbers else None
        return cls(name, tuple(sources), tuple(monthly), tuple(numbers), derived)

    @property
    def layers(self) -> tuple[Layer, ...]:
        units = {bioclim.layer_name(number): bioclim.UNITS[number] for number in self.numbers}
        for source in self.sources:
            if source.normals.variable in self.monthly:
                units |= dict.fromkeys(source.cube.names, source.normals.result_unit)
        return tuple(
            Layer(f"{self.name}_{a}", self.name, a, unit=unit) for a, unit in units.items()
        )

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return (*(source.cube for source in self.sources), *filter(None, [self.derived]))

    def ingest(self, engine: Engine) -> None:
        for source in self.sources:
            source.ingest(engine)

    def derive(self, engine: Engine) -> None:
        if self.derived:
            cubes = {source.normals.variable: source.cube for source in self.sources}
            complete(engine, "derive", self.derived, partial(_derive_tile, cubes, self.numbers))


def _each_month(
    normals: Normals, reader: Reader, tile: Window, images: Images
) -> Iterator[NDArray]:
    def read(order: list[int]) -> Iterator[NDArray]:
        return replace(images, dates=tuple(images.dates[i] for i in order)).stream(reader, tile)

    return normals.year([dated.date for dated in images.dates], read)


def _derive_tile(cubes: dict[str, Cube], numbers: Sequence[int], tile: Window) -> NDArray:
    return bioclim.bioclim({variable: cube.read(tile) for variable, cube in cubes.items()}, numbers)
