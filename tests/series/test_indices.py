import numpy as np
import pandas as pd

from cloudmap.series.indices import evi, ndvi


def test_indices_equal_nasas_on_good_observations(data):
    table = pd.read_csv(data / "data/modis-mod13a1-sites/series.csv").query("SummaryQA == 0")
    red, nir, blue = (table[f"sur_refl_b0{band}"].to_numpy() / 1e4 for band in (1, 2, 3))
    np.testing.assert_allclose(ndvi(red, nir), table.NDVI / 1e4, atol=2e-4)
    # NASA falls back on a two-band formula over bright targets.
    assert np.mean(abs(evi(red, nir, blue) - table.EVI / 1e4) < 2e-4) > 0.99


def test_indices_are_bounded_or_missing():
    red, nir, blue = np.random.default_rng(0).uniform(-0.1, 1.2, (3, 10_000)).astype(np.float32)
    for index in (ndvi(red, nir), evi(red, nir, blue)):
        assert index.dtype == np.float32
        assert np.isnan(index[red < 0]).all()
        assert 0.9 < np.nanmax(abs(index)) <= 1
