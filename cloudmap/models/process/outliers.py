"""Keeping a few wild samples from tilting the map of a small survey."""

import numpy as np

from cloudmap.models.process.kernel import Kernel
from cloudmap.models.process.likelihood import Observations
from cloudmap.models.process.posterior import exact_posterior, whitener

_FREEDOM = 3
# Among many samples an odd one has little pull, and tends to be a real patch that its neighbours
# should follow. So the doubt fades out between these numbers of samples.
_FADE = (500, 1000)


def doubt(kernel: Kernel, noise: float, seen: Observations) -> np.ndarray:
    """(n,) extra noise variance for the samples that the others predict badly. None is dropped.

    One reweighting step of Student-t noise with ν degrees of freedom: a standardised held-out error
    u multiplies the sample's noise by (ν + u²) / (ν + 1), where that exceeds 1.
    """
    strength = np.interp(len(seen.values), _FADE, (1, 0))
    if not strength:
        return np.zeros(len(seen.values))
    held = exact_posterior(whitener(kernel, noise, seen), seen)
    squares = held.residuals**2 / held.variances
    return strength * noise * np.maximum(squares / (squares.mean() + 1e-12) - 1, 0) / (_FREEDOM + 1)
