import json

import numpy as np
import pyogrio
import pytest
import shapely

from cloudmap.covariates.engine import Threads
from cloudmap.errors import InputError
from cloudmap.job.grid import GridSection
from cloudmap.job.zones import ZonesSection
from cloudmap.projection import reproject
from cloudmap.store.folder import Folder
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


def test_corine_codes_held_as_text_take_corines_labels(tmp_path):
    source = save(tmp_path / "clc.gpkg", Code_18=["311", "211", "512"])
    table = {"kind": "categorical", "source": source, "column": "Code_18", "legend": "corine"}
    covariate = plan(table, tmp_path)
    np.testing.assert_array_equal(layers(covariate)[""], expected(311, 211, 512))
    assert dict(covariate.layers[0].legend)[311] == "Broad-leaved forest"


@pytest.mark.parametrize("legend", ["corine", {"1": "oak"}])
def test_no_legend_replaces_the_words_of_a_column(tmp_path, legend):
    source = save(tmp_path / "clc.gpkg", cover=["Pastures", "Vineyards", "Airports"])
    table = {"kind": "categorical", "source": source, "column": "cover", "legend": legend}
    with pytest.raises(InputError, match="'Vineyards', which is its own legend"):
        plan(table, tmp_path)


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


def geojson(path, *geometries):
    features = [{"type": "Feature", "properties": {"n": 1}, "geometry": g} for g in geometries]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


@pytest.mark.parametrize(
    ("crs", "lon", "lat", "west"),
    [
        ("EPSG:3035", 10, 52, -180),
        ("EPSG:32632", 10, 52, -180),
        ("EPSG:32721", -57, -12, 0),
        ("EPSG:3460", 178.8, -17, -180),
        ("EPSG:3413", 0, 88.5, -180),
    ],
)
def test_the_worlds_ocean_is_not_turned_inside_out(tmp_path, crs, lon, lat, west):
    island = shapely.Point((lon - west) % 360 + west, lat).buffer(1)
    ocean = shapely.box(west, -90, west + 360, 90) - island
    source = geojson(tmp_path / "ocean.geojson", ocean.__geo_interface__)
    centre = np.ravel(reproject(np.array([lon]), np.array([lat]), "EPSG:4326", crs))
    keys = {"crs": crs, "resolution": 10_000, "bounds": [*centre - 2e5, *centre + 2e5]}

    def mapped(**more):
        workspace, area = GridSection(**keys, **more).plan(Folder(str(tmp_path)))
        area.ingest(Threads())
        return workspace.grid, area.read(workspace.grid.window, ["area"])[0] == 1

    grid, land = mapped(mask=source)
    x, y = np.meshgrid(grid.x(np.arange(40)), grid.y(np.arange(40)))
    lons, lats = reproject(x, y, crs, "EPSG:4326")
    truth = shapely.contains_xy(island, (lons - west) % 360 + west, lats)
    assert truth.any()
    assert (land != truth).sum() <= 2
    np.testing.assert_array_equal(mapped(area=source)[1], ~land)
    sea = derive({"source": source, "column": "n"}, tmp_path, grid)[""]
    np.testing.assert_array_equal(sea == 1, ~land)
    (zone,) = ZonesSection(source=source).read(grid).shapes
    np.testing.assert_array_equal(shapely.contains_xy(zone, x, y), ~land)


def test_polygons_that_are_all_elsewhere_mask_nothing_and_give_no_covariate(tmp_path):
    source = geojson(tmp_path / "far.geojson", shapely.box(95, -5, 105, 5).__geo_interface__)
    keys = {"crs": GRID.crs, "resolution": 20, "bounds": GRID.bounds}
    _, area = GridSection(**keys, mask=source).plan(Folder(str(tmp_path)))
    area.ingest(Threads())
    assert (area.read(GRID.window, ["area"]) == 1).all()
    with pytest.raises(InputError, match="lies outside the grid"):
        GridSection(**keys, area=source).plan(Folder(str(tmp_path)))
    with pytest.raises(InputError, match="no polygon with a value"):
        plan({"source": source, "column": "n"}, tmp_path)


@pytest.mark.filterwarnings("ignore:Non closed ring")
def test_a_ring_need_not_be_closed(tmp_path):
    ring = [[8, 50], [10, 50], [10, 51], [8, 51]]
    source = geojson(tmp_path / "open.geojson", {"type": "Polygon", "coordinates": [ring]})
    assert (derive({"source": source, "column": "n"}, tmp_path)[""] == 1).all()


def test_lines_beside_a_polygon_in_one_feature_hold_no_cell(tmp_path):
    field = shapely.box(9, 50.55, 9.002, 50.552)
    both = shapely.GeometryCollection([field, shapely.LineString([(9, 50.548), (9.008, 50.551)])])
    paths = (geojson(tmp_path / f"{s.geom_type}.json", s.__geo_interface__) for s in (field, both))
    assert_same(*(derive({"source": path, "column": "n"}, tmp_path) for path in paths))


def test_a_damaged_shapefile_is_an_error_and_not_fewer_polygons(tmp_path):
    path = tmp_path / "rock.shp"
    table = {"kind": "categorical", "source": path, "column": "rock"}
    save(path, [*SHAPES, None], rock=["Löss", "b", "c", "d"])
    plan(table, tmp_path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut short"):
        plan(table, tmp_path)
    attributes = path.with_suffix(".dbf")
    attributes.write_bytes(attributes.read_bytes().replace("ö".encode(), "öö".encode("cp1252")))
    with pytest.raises(InputError, match=r"not utf-8.*\.cpg"):
        plan(table, tmp_path)
