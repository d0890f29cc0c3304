import numpy as np

from cloudmap.grid import Window
from tests.covariates.scenery import GRID, derive, plan


def test_axes_measure_the_cell_centres(tmp_path):
    found = derive({"kind": "coordinates", "directions": 4}, tmp_path)
    assert list(found) == ["x", "axis045", "y", "axis135"]
    assert (found["x"][2, 3], found["y"][2, 3]) == (500_070, 5_599_950)
    np.testing.assert_allclose(found["axis135"], (found["y"] - found["x"]) / 2**0.5, rtol=1e-6)


def test_the_key_follows_the_grid(tmp_path):
    grids = GRID, GRID.crop(Window(1, 0, 24, 30))
    assert len({plan({"kind": "coordinates"}, tmp_path, grid).key for grid in grids}) == 2
