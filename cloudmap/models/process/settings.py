"""What a user may choose about the Gaussian process."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from cloudmap.errors import InputError, suggest
from cloudmap.models.transforms import TransformName

KernelForm = Literal["per-covariate", "isotropic", "two-matern"]

#: Beyond this a basis needs more memory than a worker can be assumed to have.
MOST_INDUCING = 12_000


@dataclass(frozen=True)
class Matern:
    """One term of a kernel: variance · ρ_ν(√(2ν) · ‖(a − b) / length_scales‖).

    Attributes:
        variance: in the squared unit of the (transformed) property.
        length_scales: one for all columns, or one for each, in the column's own unit. Infinity
            leaves a column out. Two different classes of a categorical column are √2 apart.
    """

    variance: float
    length_scales: float | Sequence[float]
    nu: float = 1.5


@dataclass(frozen=True)
class Hyperparameters:
    """A kernel, as a sum of terms, and the noise variance. The prior mean is the samples' mean.

    With ``ranked``, each numeric column is first replaced by its rank, scaled to about its sd.
    """

    terms: tuple[Matern, ...]
    noise: float
    ranked: bool = False


@dataclass(frozen=True)
class ProcessSettings:
    """The defaults suit any soil property.

    Attributes:
        nu: the Matérn smoothness. None: 1/2, or 5/2 if the data are clearly that smooth; but 3/2
            for the two kernels of Ballabio et al. (2019).
        kernel: a length scale for each covariate plus a spatial term; or one length scale for all
            standardised columns; or the sum of two such terms.
        n_inducing: the size of the basis of both the mean and the variance. None: each is chosen.
        transform: the scale on which the property is modelled.
        calibrate: whether held-out errors correct the intervals and discount wild samples.
        hyperparameters: if given, they replace ``nu``, ``kernel`` and the search.
        seed: of the inducing points and of the blocks in which many samples are searched.
    """

    nu: float | None = None
    kernel: KernelForm = "per-covariate"
    n_inducing: int | None = None
    transform: TransformName = "auto"
    calibrate: bool = True
    hyperparameters: Hyperparameters | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, known in (("kernel", KernelForm), ("transform", TransformName)):
            if (value := getattr(self, name)) not in get_args(known):
                raise InputError(
                    f"Unknown {name} {value!r}. {suggest(str(value), get_args(known))}"
                )
        if self.nu is not None:
            _check_nu(self.nu)
        size = self.n_inducing
        if size is not None and not (isinstance(size, Integral) and size >= 1):
            raise InputError(
                f"n_inducing is {size!r}. Give a positive whole number, or leave it out."
            )
        if self.hyperparameters is not None:
            _check_hyperparameters(self.hyperparameters)


def _check_nu(nu: object) -> None:
    if not (isinstance(nu, Real) and 0.25 <= float(nu) <= 20):
        raise InputError(
            f"nu is {nu!r}. Give a number from 0.25 to 20; 0.5, 1.5 and 2.5 are fastest."
        )


def _check_hyperparameters(given: Hyperparameters) -> None:
    if not (isinstance(given, Hyperparameters) and given.terms and 0 <= given.noise < math.inf):
        raise InputError(
            "hyperparameters must be Hyperparameters with at least one term and a noise of 0 or more."
        )
    for term in given.terms:
        _check_nu(term.nu)
        if not 0 < term.variance < math.inf:
            raise InputError(f"A term's variance is {term.variance!r}. Give a positive number.")
