import subprocess

import numpy as np
import pytest
import rasterio

from cloudmap.demo.files import geotiff
from cloudmap.demo.landscape import Landscape
from cloudmap.soil.sampling.landforms import FORMS, geomorphons
from tests.requirements import program

Y, X = np.mgrid[-5:6, -5:6] * 10.0


@pytest.mark.parametrize(
    ("surface", "form"),
    [
        (0.01 * X, "flat"),
        (0.2 * X, "slope"),
        (-0.2 * np.hypot(X, Y), "peak"),
        (0.2 * np.hypot(X, Y), "pit"),
        (-0.2 * np.abs(X), "ridge"),
        (0.2 * np.abs(Y), "valley"),
        (0.2 * np.maximum(X, 0), "footslope"),
        (0.2 * np.minimum(X, 0), "shoulder"),
    ],
)
def test_ideal_surfaces_get_their_names(surface, form):
    assert FORMS[geomorphons(surface, (10, 10), 5).item()] == form


def test_forms_equal_sagas(tmp_path):
    land = Landscape.generate(80, 90)
    elevation = land.elevation / 4  # so that flats, shoulders and footslopes occur
    (tmp_path / "dem.tif").write_bytes(geotiff(land.grid, elevation))
    # SAGA takes one step past its radius, so this is 10 cells straight and 7 diagonally.
    options = "ta_lighting 8 -DEM dem.tif -GEOMORPHONS forms.sdat -RADIUS 290 -METHOD 1"
    subprocess.run(
        [program("saga_cmd"), *options.split()], cwd=tmp_path, check=True, capture_output=True
    )
    with rasterio.open(tmp_path / "forms.sdat") as raster:
        expected = raster.read(1)[10:-10, 10:-10] - 1
    assert len(np.unique(expected)) >= 8
    assert np.mean(geomorphons(elevation, (30, 30), 10) == expected) > 0.999
