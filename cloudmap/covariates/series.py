"""Series covariates: every date on the grid, then harmonics and principal components."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.components import Components
from cloudmap.covariates.covariate import Covariate, Layer, Workspace
from cloudmap.covariates.engine import Engine, complete
from cloudmap.covariates.ingest import ingest_sources
from cloudmap.covariates.stored import Images, StoredLayers
from cloudmap.errors import InputError
from cloudmap.grid import Window
from cloudmap.series.components import require_components
from cloudmap.series.days import day_numbers
from cloudmap.series.harmonics import Harmonics
from cloudmap.sources.reader import Reader
from cloudmap.store.cube import Cube
from cloudmap.store.overlap import WIDE

VERSION = 1
MOST_FIT_BYTES = 1 << 30
DEFAULT_ATTRIBUTES = ("mean", "trend", "cos", "sin", "amplitude", "variance")
"""Phase is left out: it jumps from 2π to 0 at New Year, and cos and sin already hold it."""


@dataclass(frozen=True)
class SeriesSettings:
    harmonics: Harmonics | None
    attributes: tuple[str, ...] = DEFAULT_ATTRIBUTES
    components: int = 0
    unit: str = ""

    @property
    def fitted(self) -> list[str]:
        """The layers of the harmonic fit that are asked for."""
        names = self.harmonics.names if self.harmonics else ()
        return [name for name in names if _family(name) in self.attributes]


@dataclass(frozen=True)
class Series(StoredLayers):
    """``stack`` has a layer for each date, named by it, and with ``days`` another, "<date> day"."""

    name: str
    values: Images
    days: Images | None
    settings: SeriesSettings
    stack: Cube
    fit: Cube | None
    scores: Cube | None
    area: Cube | None

    @classmethod
    def plan(
        cls,
        name: str,
        values: Images,
        days: Images | None,
        settings: SeriesSettings,
        workspace: Workspace,
        area: Covariate | None = None,
    ) -> "Series":
        """``days`` are those of each pixel's observation. Components are fitted inside ``area``.

        Only its cube is held, so that its polygons do not travel: ingest it before deriving.
        """
        dates = [dated.date for dated in values.dates]
        names = [f"{date}{suffix}" for date in dates for suffix in ("", " day")[: 1 + bool(days)]]
        stack = workspace.cube("ingest", names, ("series", VERSION, values, days))
        subject, fit, scores = f"Covariate {name!r}", None, None
        if settings.harmonics and settings.fitted:
            settings.harmonics.require_enough(day_numbers(dates), subject)
            _require_room(settings.harmonics, workspace.tiling.tile(0, 0), subject)
            recipe = ("harmonics", VERSION, stack, settings.harmonics)
            fit = workspace.cube("derive", settings.fitted, recipe)
        area = area if settings.components else None
        if settings.components:
            require_components(settings.components, len(dates), subject)
            names = [f"pc{number + 1}" for number in range(settings.components)]
            scores = workspace.cube("derive", names, ("components", VERSION, stack, area))
        return cls(
            name, values, days, settings, stack, fit, scores, area.cubes[0] if area else None
        )

    @property
    def dates(self) -> list[datetime.date]:
        return [dated.date for dated in self.values.dates]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(
            Layer(f"{self.name}_{name}", self.name, name, unit=_unit(name, self.settings.unit))
            for cube in self.cubes[1:]
            for name in cube.names
        )

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return tuple(cube for cube in (self.stack, self.fit, self.scores) if cube)

    def ingest(self, engine: Engine) -> None:
        sources = [images for images in (self.values, self.days) if images]
        ingest_sources(engine, self.stack, sources, _each_date)
        valid = self.stack.valid_cells().reshape(-1, len(sources)).sum(axis=0)
        if not valid.all():
            what = "day of observation" if valid[0] else "cell"
            raise InputError(
                f"Covariate {self.name!r} ({self.values.address}) has no valid {what} on the grid "
                "at any date. Check its extent, nodata, valid_range, mask and day."
            )

    def derive(self, engine: Engine) -> None:
        if self.fit and self.settings.harmonics:
            make = partial(
                _fit_tile, self.stack, self.dates, self.settings.harmonics, self.fit.names
            )
            complete(engine, "derive", self.fit, make)
            if not self.fit.valid_cells().any():
                raise InputError(
                    f"Covariate {self.name!r} has no cell whose valid dates determine its harmonics. "
                    "Lengthen the period, loosen the mask, or lower harmonics."
                )
        if self.scores:
            Components(self.name, self.stack, self.dates, self.scores).complete(engine, self.area)


def _require_room(model: Harmonics, tile: Window, subject: str) -> None:
    if (needed := model.bytes_per_cell * tile.size) > MOST_FIT_BYTES:
        side = int((MOST_FIT_BYTES / model.bytes_per_cell) ** 0.5)
        raise InputError(
            f"{subject} would need {needed / 2**30:.1f} GiB to fit {model.order} harmonics in one "
            f"tile. Set grid.tile to {side} or less."
        )


def _each_date(reader: Reader, tile: Window, *sources: Images) -> Iterator[NDArray]:
    for date in zip(*(images.stream(reader, tile) for images in sources), strict=True):
        yield from date


def _fit_tile(
    stack: Cube, dates: list[datetime.date], model: Harmonics, names: Sequence[str], tile: Window
) -> list[NDArray]:
    def images(suffix: str) -> Iterator[NDArray[np.float32]]:
        return stack.folder.overlapped(
            lambda date: stack.read(tile, [f"{date}{suffix}"])[0], dates, WIDE
        )

    days = images(" day") if len(stack.names) > len(dates) else None
    fit = model.fit(day_numbers(dates), images(""), days)
    return [fit[model.names.index(name)] for name in names]


def _family(name: str) -> str:
    return name.rstrip("0123456789")


def _unit(name: str, unit: str) -> str:
    special = {"trend": f"{unit or 1}/year", "variance": unit and f"({unit})²", "phase": "rad"}
    return special.get(_family(name), unit)
