from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

from tests.jobs import maps

# name: rows and columns. The two "split" polygons are one zone, and "field" lies within "all".
BLOCKS = [
    ("all", 0, 70, 0, 90),
    ("field", 10, 13, 30, 34),
    ("split", 0, 9, 0, 9),
    ("split", 50, 70, 60, 80),
    ("beyond", 80, 90, 0, 9),
]


@pytest.fixture
def settings(job_file):
    boxes = [
        shapely.box(5e5 + 30 * w, 5.3e6 - 30 * s, 5e5 + 30 * e, 5.3e6 - 30 * n)
        for _, n, s, w, e in BLOCKS
    ]
    names = np.array([block[0] for block in BLOCKS], dtype=object)
    path = job_file.with_name("zones.gpkg")
    pyogrio.raw.write(
        path, shapely.to_wkb(boxes), [names], ["Name"], crs="EPSG:32633", geometry_type="Polygon"
    )
    return {
        "zones": {"source": str(path), "column": "name"},
        "derived": {"twice": {"expression": "2 * ph"}},
    }


def test_a_zone_has_the_maps_mean_and_an_interval_that_narrows_with_its_size(
    run, job_file, settings
):
    done = run(job_file, **settings)
    table, found = pd.read_csv(Path(done, "zones.csv")).set_index(["property", "zone"]), maps(done)
    soc, values = table.loc["soc"], found["soc_0-15cm_mean"].astype(float)
    assert soc.cells.to_dict() == {"all": 6300, "field": 12, "split": 481, "beyond": 0}
    split = (values[:9, :9].sum() + values[50:, 60:80].sum()) / 481
    assert soc["mean"].tolist() == pytest.approx(
        [values.mean(), values[10:13, 30:34].mean(), split, np.nan], nan_ok=True
    )
    sd = found["soc_0-15cm_sd"]
    assert 3 * sd.mean() / 6300**0.5 < soc.sd["all"] < soc.sd["field"] < sd[10:13, 30:34].mean()
    assert soc["mean"].between(soc.q05, soc.q95)[:3].all()
    assert table["mean"]["twice", "all"] == pytest.approx(2 * table["mean"]["ph", "all"], rel=1e-3)
    tiled = pd.read_csv(Path(run(job_file, grid__tile=32, **settings), "zones.csv")).set_index(
        ["property", "zone"]
    )
    pd.testing.assert_frame_equal(tiled, table, rtol=1e-3)


def test_a_partly_undefined_map_is_averaged_and_scored_where_it_has_values(run, job_file, settings):
    derived = {"root": {"expression": "sqrt(ph - 5.3)"}, "never": {"expression": "sqrt(ph - 7.2)"}}
    done = run(job_file, **settings | {"derived": derived})
    zone = pd.read_csv(Path(done, "zones.csv")).set_index(["property", "zone"]).loc["root", "all"]
    values = maps(done)["root_0-15cm_mean"]
    assert 0 < zone["cells"] == np.isfinite(values).sum() < values.size
    assert zone["mean"] == pytest.approx(np.nanmean(values))
    held = pd.read_csv(Path(done, "cv.csv")).query("property == 'root'").dropna(subset="mean")
    (score,) = (own for own in done.scores if own["property"] == "root")
    assert score["n"] == len(held)
    assert score["rmse"] == pytest.approx(np.sqrt(np.mean((held["mean"] - held.observed) ** 2)))
