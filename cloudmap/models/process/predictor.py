"""A fitted Gaussian process, and its stored form."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, fields, replace
from typing import Self, cast

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.process.calibration import Calibration
from cloudmap.models.process.distribution import Shape, WarpedNormal
from cloudmap.models.process.expansion import Expansion, Precision
from cloudmap.models.process.features import Features
from cloudmap.models.process.kernel import Kernel, Term
from cloudmap.models.transforms import Transform

FORMAT = 1


@dataclass(frozen=True, eq=False)
class ProcessPredictor:
    """Everything needed to map one property.

    Attributes:
        expansions: their first sums add up to the latent mean, and their second, where they have
            one, to the local size of errors. The first has the whole kernel and the variance.
        noise: the variance of a new measurement about the field, on the transformed scale.
        relevance: (columns,) each column's share of the variation between samples, by the kernel.
    """

    features: Features
    transform: Transform
    expansions: tuple[Expansion, ...]
    noise: float
    calibration: Calibration
    shape: Shape
    relevance: np.ndarray

    @property
    def columns(self) -> tuple[int, ...]:
        """The training columns that ``predict`` takes: all of them."""
        return tuple(range(len(self.relevance)))

    def predict(self, X: np.ndarray, each: Callable = map, rows: int = 4096) -> WarpedNormal:
        """The distribution of a new measurement at each finite row of X, (n, columns).

        ``each`` applies a function to batches of ``rows``. A thread pool's ``map`` spreads them out.
        """
        batches = (X[start : start + rows] for start in range(0, max(len(X), 1), rows))
        *sums, explained = np.hstack(list(each(self._evaluate, batches)))
        prior, calibration = self.expansions[0].kernel.variance, self.calibration
        latent = prior * np.maximum(1 - explained / prior, 0) ** calibration.power
        stretch = calibration.stretch(*sums)
        width, latent = stretch * np.sqrt(latent + self.noise), stretch * np.sqrt(latent)
        return WarpedNormal(sums[0], width, latent, self.shape, self.transform)

    def _evaluate(self, X: np.ndarray) -> np.ndarray:
        """(3, n): the latent mean, the local size of errors and the explained variance."""
        points, total = self.features.encode(X), np.zeros((3, len(X)))
        for expansion in self.expansions:
            sums, explained = expansion.evaluate(points)
            total[: len(sums)] += sums
            total[2] += explained
        return total

    def with_precision(self, precision: Precision) -> Self:
        """The same model, predicting in another precision."""
        return replace(
            self, expansions=tuple(replace(e, precision=precision) for e in self.expansions)
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays. They hold the samples' coordinates, and are as confidential as those."""
        name, *numbers = astuple(self.transform)
        arrays = {
            "format": FORMAT,
            "transform": name,
            "transform_numbers": numbers,
            "noise": self.noise,
            "precision": self.expansions[0].precision,
            "relevance": self.relevance,
            "expansions": len(self.expansions),
            **vars(self.features),
            **vars(self.calibration),
            **vars(self.shape),
        }
        for i, each in enumerate(self.expansions):
            arrays |= {
                f"terms_{i}": [[term.variance, term.nu, *term.rates] for term in each.kernel.terms],
                f"points_{i}": each.points[:, each.kernel.active],
                f"weights_{i}": each.weights,
            }
            optional = {f"root_{i}": each.root, f"steps_{i}": each.steps}
            arrays |= {key: value for key, value in optional.items() if value is not None}
        return {key: np.asarray(value) for key, value in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The model that ``to_arrays`` described."""
        if arrays["format"] != FORMAT:
            raise InputError(
                f"This Gaussian process is stored in format {arrays['format']}, and this release "
                f"reads format {FORMAT}. Upgrade cloudmap."
            )
        return cls(
            Features(*(arrays[field.name] for field in fields(Features))),
            Transform(str(arrays["transform"]), *arrays["transform_numbers"].tolist()),
            tuple(_expansion(arrays, i) for i in range(int(arrays["expansions"]))),
            float(arrays["noise"]),
            Calibration(float(arrays["power"]), arrays["by_level"]),
            Shape(*(arrays[field.name] for field in fields(Shape))),
            arrays["relevance"],
        )


def _expansion(arrays: Mapping[str, np.ndarray], i: int) -> Expansion:
    terms, stored = arrays[f"terms_{i}"], arrays[f"points_{i}"]
    kernel = Kernel(tuple(Term(float(row[0]), float(row[1]), row[2:]) for row in terms))
    points = np.zeros((len(stored), terms.shape[1] - 2))
    points[:, kernel.active] = stored
    precision = cast(Precision, str(arrays["precision"]))
    root, steps = arrays.get(f"root_{i}"), arrays.get(f"steps_{i}")
    return Expansion(kernel, points, arrays[f"weights_{i}"], root, precision, steps)
