import numpy as np
import pyogrio
import pytest
import shapely

from cloudmap.errors import InputError
from cloudmap.projection import reproject
from tests.covariates.scenery import GRID, Counting, assert_same, derive, layers, plan

X, Y = np.meshgrid(GRID.x(np.arange(30)), GRID.y(np.arange(24)))
SHAPES = [
    shapely.Point(500_203, 5_599_801)
    .buffer(150)
    .difference(shapely.Point(500_200, 5_599_800).buffer(45)),
    shapely.Polygon([(500_003, 5_599_531), (500_591, 5_599_600), (500_333, 5_599_987)]),
    shapely.box(500_502, 5_599_902, 500_700, 5_600_100),
]


def save(path, shapes=SHAPES, crs=GRID.crs, **columns):
    moved = shapely.transform(shapes, lambda xy: np.column_stack(reproject(*xy.T, GRID.crs, crs)))
    values = [
        np.array(column, object if isinstance(column[0], str) else None)
        for column in columns.values()
    ]
    pyogrio.raw.write(
        str(path), shapely.to_wkb(moved), values, list(columns), crs=crs, geometry_type="Polygon"
    )
    return str(path)


def expected(*values):
    return np.select([shapely.contains_xy(shape, X, Y) for shape in SHAPES], values, np.nan)


@pytest.mark.parametrize("crs", [GRID.crs, "EPSG:4326"])
def test_text_becomes_classes_with_a_legend(tmp_path, crs):
    source = save(tmp_path / "rock.gpkg", crs=crs, rock=["shale", "loess", None])
    table = {"kind": "categorical", "source": source, "column": "rock"}
    covariate, engine = plan(table, tmp_path, tile=8), Counting()
    assert covariate.layers[0].legend == ((1, "loess"), (2, "shale"))
    for _ in range(2):
        np.testing.assert_array_equal(layers(covariate, engine=engine)[""], expected(2, 1, np.nan))
    assert len(engine.labels) == 12


def test_edges_through_cell_centres_fall_alike_in_any_tiling(tmp_path):
    corners = np.random.default_rng(0).integers(0, 30, (25, 3, 2))
    triangles = shapely.polygons(np.stack([GRID.x(corners[..., 0]), GRID.y(corners[..., 1])], -1))
    source = save(tmp_path / "a.gpkg", triangles, depth=np.arange(25) / 4)
    table = {"source": source, "column": "depth", "fill": 40}
    assert_same(derive(table, tmp_path), derive(table, tmp_path, tile=7))


def test_corine_codes_held_as_text_are_regrouped(tmp_path):
    source = save(tmp_path / "clc.gpkg", Code_18=["311", "211", "999"])
    table = {"kind": "categorical", "source": source, "column": "Code_18", "reclassify": "corine-2"}
    np.testing.assert_array_equal(derive(table, tmp_path)[""], expected(31, 21, np.nan))


def test_faults_are_named(tmp_path):
    source = save(tmp_path / "a.gpkg", rock=["a", "b", "c"], depth=[0.5, 1, 2])
    for table, message in [
        ({}, 'column = "..."'),
        ({"column": "Rock"}, "Did you mean 'rock'"),
        ({"column": "rock"}, "holds text"),
        ({"column": "depth", "kind": "categorical"}, r"holds 0\.5"),
        ({"column": "depth", "scale": 2}, "scale is for rasters"),
        ({"column": "depth", "nodata": [0.5, 1, 2]}, "no polygon with a value"),
    ]:
        with pytest.raises(InputError, match=message):
            plan({"source": source, **table}, tmp_path)
    planned = plan({"source": source, "column": "depth"}, tmp_path)
    save(tmp_path / "a.gpkg", depth=[7, 1, 2])
    with pytest.raises(InputError, match="changed during the run"):
        layers(planned)
