"""Every attribute against SAGA, on R's volcano with ripples that break its ties."""

import io
import subprocess

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

from cloudmap.covariates.terrain.settings import UNITS
from cloudmap.terrain.airflow import air_flow_height
from tests.requirements import program
from tests.terrain import dems


class Saga:
    """Runs tools in a folder. ``dem.tif`` is the DEM, and ``fill.sdat`` drains everywhere."""

    def __init__(self, folder, z, size=10.0):
        self.folder, self.z, self.grid = folder, z, dems.grid_of(z, size)
        self.put("dem", z)
        self.run("ta_preprocessor 5 -ELEV dem.tif -FILLED fill.sdat -MINSLOPE 0.1")

    def put(self, name, values):
        dems.write(self.folder / f"{name}.tif", values, self.grid)

    def run(self, command):
        call = [program("saga_cmd"), "--cores=1", *command.split()]
        subprocess.run(call, cwd=self.folder, check=True, capture_output=True)
        return self

    def __getitem__(self, name):
        with rasterio.open(self.folder / f"{name}.sdat") as file:
            return file.read(1, masked=True).astype(np.float32).filled(np.nan)


@pytest.fixture(scope="module")
def saga(tmp_path_factory):
    script = "write.table(volcano, row.names=FALSE, col.names=FALSE)"
    volcano = np.loadtxt(io.BytesIO(subprocess.check_output([program("Rscript"), "-e", script])))
    i, j = np.indices(volcano.shape)
    z = volcano + 0.3 * np.sin(1.7 * i + 0.9 * j) + 0.2 * np.cos(0.37 * i * j)
    return Saga(tmp_path_factory.mktemp("saga"), z.astype(np.float32))


@pytest.fixture(scope="module")
def ours(saga):
    return dems.derive(saga.folder / "ours", saga.z, attributes=tuple(UNITS), tile=32)


@pytest.fixture(scope="module")
def drained(saga):
    """From SAGA's filled DEM, whose flats slope, so that both route over the same surface."""
    settings = {"attributes": tuple(UNITS), "tile": 32, "channel_order": 3}
    return dems.derive(saga.folder / "drained", saga["fill"], **settings)


def test_derivatives(saga, ours):
    outputs = "-SLOPE s.sdat -ASPECT a.sdat -C_GENE g.sdat -C_LONG l.sdat -C_CROS c.sdat"
    saga.run(f"ta_morphometry 0 -ELEVATION dem.tif -METHOD 6 {outputs}")
    assert_allclose(ours["slope"], saga["s"], atol=1e-6)
    assert_allclose(ours["sin_aspect"], np.sin(saga["a"]), atol=2e-6)
    assert_allclose(ours["cos_aspect"], np.cos(saga["a"]), atol=2e-6)
    assert_allclose(ours["mean_curvature"], saga["g"] / 2, atol=1e-7)
    assert_allclose(ours["profile_curvature"], saga["l"], atol=1e-7)
    assert_allclose(ours["plan_curvature"], saga["c"], atol=1e-7)


def test_filling(saga, ours):
    saga.run("ta_preprocessor 5 -ELEV dem.tif -FILLED level.sdat -MINSLOPE 0")
    assert (ours["filled_elevation"] - saga.z).max() > 15
    assert_array_equal(ours["filled_elevation"], saga["level"])


def test_d8_accumulation(saga, tmp_path):
    saga.run("ta_hydrology 0 -ELEVATION fill.sdat -FLOW d8.sdat -METHOD 0")
    found = dems.derive(tmp_path, saga["fill"], routing="d8", tile=32)
    assert_array_equal(found["flow_accumulation"], saga["d8"])


def test_mfd_accumulation_and_wetness(saga, drained):
    saga.run("ta_hydrology 0 -ELEVATION fill.sdat -FLOW mfd.sdat -METHOD 4")
    assert_allclose(drained["flow_accumulation"], saga["mfd"], rtol=3e-6)
    saga.run("ta_morphometry 0 -ELEVATION fill.sdat -METHOD 6 -SLOPE s.sdat -ASPECT a.sdat")
    saga.run("ta_hydrology 20 -SLOPE s.sdat -AREA mfd.sdat -CONV 1 -TWI twi.sdat")
    assert_allclose(drained["twi"], saga["twi"], atol=1e-5)


def test_ls_factor(saga, ours):
    saga.put("inflow", ours["flow_accumulation"] - 100)
    saga.put("slope", ours["slope"])
    saga.run("ta_hydrology 22 -SLOPE slope.tif -AREA inflow.tif -CONV 0 -METHOD 1 -LS ls.sdat")
    sine = np.sin(ours["slope"])
    rill = sine / 0.0896 / (3 * sine**0.8 + 0.56)
    width = np.abs(ours["sin_aspect"]) + np.abs(ours["cos_aspect"])  # 1 in SAGA's tool
    assert_allclose(ours["ls_factor"] * width ** (rill / (1 + rill)), saga["ls"], rtol=1e-5)


def test_flatness(saga, ours):
    saga.run("ta_morphometry 8 -DEM dem.tif -MRVBF mrvbf.sdat -MRRTF mrrtf.sdat")
    for name in ("mrvbf", "mrrtf"):
        assert np.quantile(np.abs(ours[name] - saga[name]), 0.995) < 0.01


def test_flatness_of_a_real_plain_whose_coarsest_steps_count(data, tmp_path):
    with rasterio.open(data / "data/edgeroi/90m/elevation.tif") as file:
        z = file.read(1, masked=True).astype(np.float32).filled(np.nan)[::2, ::2]
    saga = Saga(tmp_path, z, 180.0)
    saga.run("ta_morphometry 8 -DEM dem.tif -MRVBF mrvbf.sdat -MRRTF mrrtf.sdat")
    for name, layer in dems.derive(tmp_path, z, saga.grid, attributes=("mrvbf", "mrrtf")).items():
        assert_allclose(layer, saga[name], atol=0.01)


def test_slope_height_and_valley_depth(saga, ours):
    saga.run("ta_morphometry 14 -DEM dem.tif -HO slope_height.sdat -HU valley_depth.sdat")
    for name in ("slope_height", "valley_depth"):
        error = np.abs(ours[name] - saga[name])
        assert np.quantile(error, 0.99) < 1e-4
        assert error.max() < 2.5


def test_channel_base_level(saga, drained):
    saga.run(
        "ta_channels 5 -DEM fill.sdat -ORDER o.sdat -THRESHOLD 3 -SEGMENTS s.shp -BASINS b.shp"
    )
    channels = saga["o"] > 0
    saga.put("channels", np.where(channels, 1, np.nan))
    inputs = "-ELEVATION fill.sdat -CHANNELS channels.tif -THRESHOLD 0.0001"
    saga.run(f"ta_channels 3 {inputs} -DISTANCE above.sdat -BASELEVEL base.sdat")
    assert not drained["altitude_above_channels"][channels].any()
    for name, theirs in (("channel_base_level", "base"), ("altitude_above_channels", "above")):
        median, most = np.quantile(np.abs(drained[name] - saga[theirs]), [0.5, 0.95])
        assert median < 0.025
        assert most < 0.33


@pytest.mark.parametrize("towards", [135, 270, 0, 45])
def test_air_flow_height(saga, towards):
    options = f"-OLDVER 1 -LUV 1 -MAXDIST 0.2 -DIR_CONST {towards}"
    saga.run(f"ta_morphometry 11 -DEM dem.tif -AFH afh.sdat {options}")
    inside = np.s_[21:-21, 21:-21]
    found = air_flow_height(saga.z, (10, 10), towards, reach=200)
    assert_allclose(found[inside], saga["afh"][inside], rtol=1e-6)


def test_downslope_gradient(saga, drained):
    saga.run("ta_morphometry 9 -DEM fill.sdat -GRADIENT d.sdat -OUTPUT 1")
    assert_allclose(drained["downslope_gradient"][1:-1, 1:-1], saga["d"][1:-1, 1:-1], rtol=1e-5)


def test_generalised_surface(saga, ours):
    saga.run("ta_morphometry 23 -DEM dem.tif -FEATURES f.sdat -ELEVATION gs.sdat -SIZE 5")
    assert_allclose(ours["generalised_surface"][5:-5, 5:-5], saga["gs"][5:-5, 5:-5], rtol=1e-6)
