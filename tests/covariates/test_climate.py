import numpy as np
import pytest
import rasterio

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from tests.climate.test_bioclim import DISMO, RAIN, TMIN
from tests.covariates.scenery import (
    GRID,
    Counting,
    assert_same,
    derive,
    grid_of,
    layers,
    plan,
    write,
)

BRITAIN = Grid("EPSG:3035", 3_000_000, 4_200_000, 20_000, 20_000, 60, 50)
DAYS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])[:, None]


def cru(data, suffix, **keys):
    files = {"tmin": "tmin", "tmax": "tmax", "precipitation": "prec"}
    folder = data / "data/climate-nw-europe"
    return {
        "kind": "climate",
        **{k: f"{folder}/{f}_{suffix}.tif" for k, f in files.items()},
        **keys,
    }


def everywhere(months):
    return np.float32(months).reshape(12, 1, 1) * np.ones(GRID.window.shape, np.float32)


def test_thirty_real_years_give_the_published_normals(data, tmp_path):
    table = cru(data, "1991_2020_monthly", monthly=True)
    grid = grid_of(table["tmin"])
    found = derive(table, tmp_path, grid)
    normals = derive(cru(data, "normals", monthly=True), tmp_path, grid)
    assert len(found) == 19 + 36
    np.testing.assert_allclose(list(found.values())[19:], list(normals.values())[19:], atol=1e-3)
    with rasterio.open(table["precipitation"]) as file:
        rain = file.read(masked=True).filled(np.nan)
    np.testing.assert_allclose(found["bio12"], rain.sum(axis=0) / 30, rtol=1e-5)
    decade = derive(
        {"kind": "climate", "precipitation": table["precipitation"], "period": "1991/2000"},
        tmp_path,
        grid,
    )
    np.testing.assert_allclose(decade["bio12"], rain[:120].sum(axis=0) / 10, rtol=1e-5)


def test_tiles_change_nothing_with_a_warp_and_a_filled_coast(data, tmp_path):
    table = cru(data, "normals", fill=60_000)
    filled = derive(table, tmp_path, BRITAIN)
    engine = Counting()
    for _ in range(2):
        assert_same(filled, layers(plan(table, tmp_path, BRITAIN, tile=37), BRITAIN, engine))
        assert engine.labels == ["ingest"] * 12 + ["derive"] * 4
    bare = derive(cru(data, "normals"), tmp_path, BRITAIN)["bio01"]
    assert np.isfinite(filled["bio01"]).sum() > 1.2 * np.isfinite(bare).sum()
    np.testing.assert_array_equal(filled["bio01"][np.isfinite(bare)], bare[np.isfinite(bare)])


def test_months_are_found_in_any_layout_and_unit(tmp_path):
    for month, image in enumerate(everywhere(TMIN * 10), 1):
        write(tmp_path / f"wc2.1_30s_tmin_{month}.tif", image.astype(np.int16))
    names = ["Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb", "Mar", "Apr", "May", "June"]
    kelvin = write(tmp_path / "tmax.tif", everywhere(np.roll(TMIN, 6) + 278.15), descriptions=names)
    table = {
        "kind": "climate",
        "tmin": {"source": f"{tmp_path}/wc2.1_*.tif", "scale": 0.1},
        "tmax": {"source": kelvin, "unit": "K"},
        "precipitation": {
            "source": write(tmp_path / "p.tif", everywhere(RAIN / DAYS)),
            "unit": "mm/day",
        },
    }
    np.testing.assert_allclose(
        [v[5, 5] for v in derive(table, tmp_path).values()], DISMO, atol=2e-3
    )
    chosen = plan(table | {"bioclim": [12, 1], "monthly": ["tmax"]}, tmp_path).layers
    assert [(own.name, own.unit) for own in chosen[:3]] == [
        ("c_bio01", "°C"),
        ("c_bio12", "mm"),
        ("c_tmax01", "°C"),
    ]
    with pytest.raises(InputError, match="no climate reaches"):
        derive(table | {"tmax": kelvin}, tmp_path)
    with pytest.raises(InputError, match="not swapped"):
        derive(table | {"tmin": table["tmax"], "tmax": table["tmin"]}, tmp_path)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "give monthly tmin"),
        ({"tmin": "a.tif"}, "gives no layer"),
        ({"precipitation": "a.tif", "bioclim": [1]}, "BIO1 needs monthly tmin and tmax"),
        ({"precipitation": "a.tif", "monthly": ["tmin"]}, "has no source"),
    ],
)
def test_tables_that_cannot_work_are_refused(tmp_path, keys, message):
    with pytest.raises(ValueError, match=message):
        plan({"kind": "climate", **keys}, tmp_path)


def test_twelve_dated_bands_are_not_taken_for_twelve_months(tmp_path):
    years = [f"{year}-01-01" for year in range(2001, 2013)]
    source = write(tmp_path / "yearly.tif", np.ones((12, 24, 30), np.float32), descriptions=years)
    with pytest.raises(InputError, match="no image for February"):
        plan({"kind": "climate", "precipitation": source}, tmp_path)


@pytest.mark.parametrize("period", ["1961/1990", "2001-06/2020"])
def test_a_period_leaves_undated_normals_whole(tmp_path, period):
    table = {"kind": "climate", "precipitation": write(tmp_path / "p.tif", everywhere(RAIN))}
    assert_same(derive(table, tmp_path), derive(table | {"period": period}, tmp_path))
