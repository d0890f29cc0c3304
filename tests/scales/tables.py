"""Tables whose columns are three attributes at each level, alike between neighbouring levels."""

import numpy as np

from cloudmap.models.training import Column, Training

OCTAVES = np.arange(0, 4.5, 0.5)


def pyramid_table(causes, n=150, noise=0.3, seed=0):
    """The response is the sum of the first attribute at the octaves ``causes``, plus noise."""
    rng = np.random.default_rng(seed)
    kinship = np.linalg.cholesky(0.3 ** np.abs(OCTAVES[:, None] - OCTAVES))
    layers = (rng.standard_normal((n, 3, len(OCTAVES))) @ kinship.T).transpose(0, 2, 1)
    y = layers[:, np.isin(OCTAVES, causes), 0].sum(axis=1) + noise * rng.standard_normal(n)
    columns = [Column(f"dem_{a}_{o}", "numeric", "dem", a, o) for o in OCTAVES for a in "abc"]
    columns += [Column("dem_ls", "numeric", "dem", "ls"), Column("x", "spatial")]
    X = np.column_stack([layers.reshape(n, -1), rng.standard_normal((n, 2))])
    return Training(X, y, tuple(columns), np.arange(n))
