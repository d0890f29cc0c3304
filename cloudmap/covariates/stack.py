"""All of a job's covariates side by side, as the columns that a model sees."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer, lanes
from cloudmap.errors import InputError
from cloudmap.grid import Window
from cloudmap.models.training import Column
from cloudmap.sources.decode import LARGEST_CODE
from cloudmap.store.overlap import overlapped

NO_CLASS = -2.0 * LARGEST_CODE
"""A missing class is a class of its own, under a code that no raster can hold."""


@dataclass(frozen=True)
class Stack:
    """The columns are every layer in order, and then x and y."""

    covariates: tuple[Covariate, ...]

    def __post_init__(self) -> None:
        for name, count in Counter(["x", "y", *(layer.name for layer in self.layers)]).items():
            if count > 1:
                raise InputError(
                    f"Two layers or coordinates would be named {name!r}. Rename a covariate."
                )

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(layer for covariate in self.covariates for layer in covariate.layers)

    @property
    def columns(self) -> tuple[Column, ...]:
        own = (
            Column(
                each.name,
                "categorical" if each.categorical else "numeric",
                each.covariate,
                each.attribute,
                each.octave,
            )
            for each in self.layers
        )
        return (*own, Column("x", "spatial"), Column("y", "spatial"))

    def read(self, window: Window, names: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """The named layers, each (y, x). NaN is left only in numeric ones."""
        wanted = set(names)

        def read(covariate: Covariate) -> list[tuple[str, NDArray[np.float32]]]:
            layers = [layer for layer in covariate.layers if layer.name in wanted]
            own = [layer.name for layer in layers]
            values = coded(layers, covariate.read(window, own)) if layers else ()
            return list(zip(own, values, strict=True))

        found = overlapped(read, self.covariates, lanes(self.covariates))
        return dict(itertools.chain.from_iterable(found))


def coded(layers: Sequence[Layer], values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give the missing cells of categorical layers their code, in place."""
    for layer, row in zip(layers, values, strict=True):
        if layer.categorical:
            row[np.isnan(row)] = NO_CLASS
    return values


def at_cells(covariates: Sequence[Covariate], cells: tuple[NDArray, NDArray]) -> list[NDArray]:
    """Each covariate at the rows and columns of some cells of one tile, as coded (layer, cell)."""
    return list(
        overlapped(lambda own: coded(own.layers, own.at(*cells)), covariates, lanes(covariates))
    )
