"""The error that a calculated value inherits from its inputs."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

Formula = Callable[[Mapping[str, NDArray]], NDArray]


def carried_error(
    formula: Formula, values: Mapping[str, NDArray], errors: Mapping[str, NDArray]
) -> NDArray:
    """The (n,) sd of a formula's value, for independent inputs with the sds ``errors``.

    Each input moves one sd either way, which is exact for a linear formula and also sees the steps
    of a rating. A move that leaves the formula's domain does not count. The result is zero only
    where every input is exact, since zero is what marks a value as measured.
    """
    centre = formula(values)
    variance = np.zeros(len(centre))
    for name, error in errors.items():
        if error.any():
            moves = (
                np.array(
                    [formula({**values, name: values[name] + sign * error}) for sign in (-1, 1)]
                )
                - centre
            )
            defined = np.isfinite(moves)
            variance += np.sum(moves**2, axis=0, where=defined) / np.maximum(defined.sum(axis=0), 1)
            variance += (error > 0) * (1e-9 * np.abs(centre).max()) ** 2
    return np.sqrt(variance)
