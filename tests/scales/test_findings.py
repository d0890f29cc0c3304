import numpy as np
import pytest

from cloudmap.scales.findings import ModelSequence, Variography
from cloudmap.scales.protocol import Protocol
from tests.scales.tables import pyramid_table


def test_correlations_are_pooled_by_repeat_and_averaged_by_fold():
    table = pyramid_table([0], n=40).select(range(3))
    trial = Protocol(folds=4, repeats=2, trees=50).run(table)
    found = ModelSequence.of(table, [trial], [3])

    def r2(repeat, rows):
        return np.corrcoef(table.y[rows], trial.predicted[repeat, rows])[0, 1] ** 2

    assert found.r2[0] == pytest.approx(np.mean([r2(i, slice(None)) for i in range(2)]))
    assert found.fold_r2[0] == pytest.approx(
        np.mean([r2(i, trial.folds[i] == k) for i, k in np.ndindex(2, 4)])
    )
    assert found.rmse[0] == pytest.approx(np.sqrt(np.mean((trial.predicted - table.y) ** 2)))


def test_sites_in_two_tight_clusters_give_bins_but_no_model():
    rng = np.random.default_rng(0)
    xy = rng.uniform(size=(20, 2)) + np.repeat([[0], [1000]], 10, axis=0)
    stored = {
        name: np.asarray(own)
        for name, own in Variography.of(xy, rng.normal(size=20)).to_arrays().items()
    }
    found = Variography.from_arrays(stored)
    assert (found.empirical.pairs.tolist(), found.models, found.has_range) == ([90], (), False)
