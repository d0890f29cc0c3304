import os

import numpy as np
import pytest

from cloudmap.covariates import ingest
from cloudmap.covariates.engine import Threads
from cloudmap.errors import InputError
from tests.covariates.scenery import GRID, plan, write


class Remembering(Threads):
    def map(self, label, task, items):
        self.again = lambda: task(items[0])
        return super().map(label, task, items)


@pytest.mark.parametrize("unchecked", [1, ingest.UNCHECKED_BYTES])
@pytest.mark.parametrize("dates", [0, 3])
def test_a_task_that_runs_again_on_a_changed_file_spoils_no_finished_tile(
    tmp_path, monkeypatch, dates, unchecked
):
    monkeypatch.setattr(ingest, "UNCHECKED_BYTES", unchecked)
    ones, engine = np.ones((max(dates, 1), *GRID.window.shape), np.float32), Remembering()
    series = {
        "kind": "series",
        "dates": ["2020-01-01", "2020-02-01", "2020-03-01"],
        "components": 1,
    }
    source = write(tmp_path / "a.tif", ones)
    covariate = plan({"source": source} | (series if dates else {}), tmp_path)
    covariate.ingest(engine)
    write(tmp_path / "a.tif", 2 * ones)
    os.utime(source, (0, 0))
    with pytest.raises(InputError, match="changed during the run"):
        engine.again()
    np.testing.assert_array_equal(covariate.cubes[0].read(GRID.window), ones)
