"""What an earlier release stored still opens. A fixture here is never made again: add another."""

import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import cloudmap
from cloudmap.errors import InputError
from tests.jobs import maps


@pytest.fixture
def folder(tmp_path):
    """Synthetic rasters, a job for them, and the run of an ensemble with a derived map."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def test_the_maps_of_format_1_open_and_its_models_draw_them_again(folder, client):
    stored = cloudmap.open(folder / "run")
    assert (stored.rio.crs.to_epsg(), stored.ratio_mean.shape) == (32633, (1, 20, 24))
    again = maps(cloudmap.run(folder / "job.toml", client, progress=False))
    assert len(again) == len(stored) == 18
    for name, values in again.items():
        expected = stored[name.replace("_0-15cm", "")][0]
        assert_allclose(values, expected, atol=0.01 * float(expected.std()))


def test_a_run_of_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "run/run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="from a newer cloudmap"):
        cloudmap.check(folder / "job.toml")
