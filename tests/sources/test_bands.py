import numpy as np
import rasterio

from cloudmap.grid import Window
from cloudmap.sources import bands
from cloudmap.sources.asset import Coding
from cloudmap.sources.decode import to_values
from tests.covariates.scenery import write
from tests.covariates.test_series import VALUES


class Watched:
    def __init__(self, dataset):
        self.dataset, self.reads = dataset, []

    def __getattr__(self, name):
        return getattr(self.dataset, name)

    def read(self, indexes, window):
        self.reads.append(indexes)
        return self.dataset.read(indexes, window=window)


def test_interleaved_bands_are_read_in_groups_from_the_second_on(tmp_path, monkeypatch):
    part, reader = Window(2, 3, 10, 20), bands.Bands()
    monkeypatch.setattr(bands, "GROUP_BYTES", 5 * 2 * part.size)
    with rasterio.open(write(tmp_path / "a.tif", VALUES, interleave="pixel")) as dataset:
        watched = Watched(dataset)
        for band in np.repeat(range(1, 13), 2).tolist():
            found = reader.read(watched, band, part)
            np.testing.assert_array_equal(found, VALUES[band - 1][part.slices])
            found[:] = 0
    assert watched.reads == [[1], [1, 2, 3, 4, 5], [6, 7, 8, 9, 10], [11, 12]]


def test_large_integer_windows_decode_as_small_ones_do():
    coding = Coding(1e-4, -0.1, (-3000, 255), (-100, 10_000))
    for dtype in ("i1", "u1", "i2", "u2"):
        stored = np.random.default_rng(0).integers(-4000, 12_000, (300, 300)).astype(dtype)
        np.testing.assert_array_equal(
            to_values(stored, coding), [to_values(row, coding) for row in stored]
        )
