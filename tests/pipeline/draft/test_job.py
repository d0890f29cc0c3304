import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyproj import Transformer

import cloudmap
from cloudmap.errors import InputError
from cloudmap.pipeline.draft.job import Request, write_draft
from tests.jobs import command

UTM, WEST, NORTH = "EPSG:32633", 500_000, 5_300_000
SITES = 40


def raster(path, values=None, crs=UTM, corner=(WEST, NORTH), size=100, names=(), colours=None):
    values = np.random.default_rng(0).normal(size=(30, 40)) if values is None else values
    values = values.reshape(-1, *values.shape[-2:])
    path.parent.mkdir(exist_ok=True)
    shape = dict(zip(("count", "height", "width"), values.shape, strict=True))
    place = {"crs": crs, "transform": Affine(size, 0, corner[0], 0, -size, corner[1])}
    with rasterio.open(path, "w", "GTiff", dtype=values.dtype, **shape, **place) as file:
        file.write(values)
        for band, name in enumerate(names, 1):
            file.set_band_description(band, name)
        if colours:
            file.write_colormap(1, colours)
    return str(path)


def codes(count):
    return (np.arange(1200).reshape(30, 40) % count).astype("uint8")


@pytest.fixture
def survey():
    rng = np.random.default_rng(1)
    x, y = WEST + rng.uniform(0, 4000, SITES), NORTH - rng.uniform(0, 3000, SITES)
    return pd.DataFrame({"x": x.round(), "y": y.round(), "ph": rng.uniform(4, 8, SITES).round(2)})


def moved(survey, crs):
    x, y = Transformer.from_crs(UTM, crs, always_xy=True).transform(survey.x, survey.y)
    return survey.assign(x=x, y=y)


@pytest.fixture
def draft(tmp_path):
    """Draft a job for a table or its text. Returns what init tells, and the file's tables."""

    def write(table, *rasters, crs=UTM, **options):
        path, job = tmp_path / "samples.csv", tmp_path / "cloudmap.toml"
        if isinstance(table, Path):
            path = table
        else:
            path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
        job.unlink(missing_ok=True)
        rasters = rasters or [raster(tmp_path / "ndvi.tif")]
        told = write_draft(Request(str(path), rasters, str(job), crs, **options))
        return told, tomllib.loads(job.read_text())

    return write


def kept(told):
    return {(own.property, own.depth): own.kept for own in cloudmap.check(told.job).samples}


@pytest.mark.parametrize(
    ("name", "crs", "first", "explained"),
    [
        ("edgeroi", "EPSG:4283", "ph_0-5cm", 0.3),
        ("ebergoetzen", "EPSG:31467", "clay_0-10cm", 0.3),
        ("meuse", "EPSG:28992", "om", 0.3),
    ],
)
def test_raw_files_give_a_map_after_one_edited_line(
    data, client, tmp_path, name, crs, first, explained
):
    folder, job = data / "data" / name, tmp_path / "cloudmap.toml"
    result = command(
        "init", folder / "samples.csv", *folder.glob("*/*.tif"), "--json", cwd=tmp_path
    )
    told = json.loads(result.stdout)
    assert list(told["edits"]) == ["samples.crs"]
    assert any(own.startswith(crs) for own in told["crs_candidates"])
    with pytest.raises(InputError, match=r"samples\.crs: '\?' is not a known coordinate system"):
        cloudmap.check(job)

    job.write_text(job.read_text().replace('crs = "?"', f'crs = "{crs}"'))
    quick = {"model.kind": "forest", "model.trees": 20, "validation.folds": 2}
    quick |= {"validation.designs": "random"}
    for own, table in tomllib.loads(job.read_text())["covariates"].items():
        quick |= {f"covariates.{own}.octaves": 0} if table.get("kind") == "terrain" else {}
    run = cloudmap.run(cloudmap.Job.load(job, quick), client, progress=False)
    with rasterio.open(f"{run.run}/maps/{first}_mean.tif") as cog:
        assert np.isfinite(cog.read(1)).mean() > 0.3
    assert run.scores[0]["explained_variance"] > explained


def test_wide_columns_take_their_depths_from_their_neighbours(data, draft):
    folder = data / "data" / "ebergoetzen"
    _, job = draft(
        folder / "samples.csv", str(folder / "25m"), crs="EPSG:31467", properties=["sand"]
    )
    depths = ["0-10", "10-30", "30-50", "50-70", "70-90"]
    expected = {depth: f"SNDMHT_{letter}" for depth, letter in zip(depths, "ABCDE", strict=True)}
    assert job["properties"] == {"sand": {"columns": expected, "unit": "", "bounds": [0, 100]}}
    assert job["covariates"]["hbtsolx"]["legend"]["5"] == "Ha"


def test_sites_are_joined_to_horizons(data, draft):
    folder = data / "data" / "edgeroi"
    dem, options = str(folder / "90m/elevation.tif"), {"crs": "EPSG:4283"}
    whole = kept(draft(folder / "samples.csv", dem, **options)[0])
    told, _ = draft(folder / "horizons.csv", dem, sites=str(folder / "sites.csv"), **options)
    assert kept(told) == whole


def test_every_guess_is_marked_in_the_file(draft, survey, tmp_path):
    told, _ = draft(survey, raster(tmp_path / "dem.tif"), raster(tmp_path / "a.tif", codes(5)))
    assert told.guesses.keys() >= {
        "grid.like",
        "samples.x",
        "covariates.dem.kind",
        "covariates.a.kind",
    }
    lines = Path(told.job).read_text().splitlines()
    marked = [line for line in lines if "# GUESS: " in line and not line.startswith("#")]
    assert len(marked) == len(told.guesses)


def test_the_crs_is_left_open_even_when_only_one_fits(draft, survey):
    told, job = draft(survey, crs=None)
    assert job["samples"]["crs"] == "?"
    assert [own.split(",")[0] for own in told.crs_candidates] == [UTM]
    assert f"{SITES} of {SITES} rows" in Path(told.job).read_text()


def test_a_system_that_no_raster_has_is_found_among_those_of_the_region(draft, survey):
    told, _ = draft(moved(survey, "EPSG:31287"), crs=None)
    assert any(own.startswith("EPSG:31287") for own in told.crs_candidates)


def test_a_wrong_crs_is_refused_with_those_that_fit(draft, survey, tmp_path):
    with pytest.raises(InputError, match=rf"(?s)In EPSG:4326, no sample .*would fit:.*{UTM}"):
        draft(survey, crs="EPSG:4326")
    assert not (tmp_path / "cloudmap.toml").exists()


@pytest.mark.parametrize(
    ("answers", "crs"), [("nonsense\n1\n", UTM), ("32633\n", UTM), ("\n", "?")]
)
def test_a_terminal_is_asked_for_the_crs(survey, tmp_path, answers, crs):
    pty = pytest.importorskip("pty")
    survey.to_csv(tmp_path / "s.csv")
    ours, theirs = pty.openpty()
    os.write(ours, answers.encode())
    arguments = [sys.executable, "-m", "cloudmap", "init", "s.csv", raster(tmp_path / "a.tif")]
    subprocess.run(arguments, stdin=theirs, stderr=theirs, cwd=tmp_path, check=True, timeout=120)
    assert f"1. {UTM}" in os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert tomllib.loads((tmp_path / "cloudmap.toml").read_text())["samples"]["crs"] == crs


def test_an_existing_file_is_never_replaced(tmp_path):
    (tmp_path / "cloudmap.toml").write_text("mine")
    result = command("init", "s.csv", "a.tif", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "cloudmap.toml").read_text()) == (2, "mine")
    assert "--job" in result.stderr


def test_paths_start_at_a_job_file_in_another_folder(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey.to_csv("s.csv")
    raster(tmp_path / "a.tif")
    told = write_draft(Request("s.csv", ["a.tif"], "jobs/ph.toml", UTM))
    assert tomllib.loads(Path(told.job).read_text())["samples"]["path"] == "../s.csv"
    assert kept(told) == {("ph", ""): SITES}


@pytest.mark.parametrize(
    ("x", "y"),
    [("Easting (m)", "Northing (m)"), ("POINT_X", "POINT_Y"), ("Y", "X"), ("first", "second")],
)
def test_coordinates_are_found_by_name_or_by_value_and_put_in_order(draft, survey, x, y):
    _, job = draft(survey.rename(columns={"x": x, "y": y}))
    assert (job["samples"]["x"], job["samples"]["y"]) == (x, y)


def test_coordinates_that_cannot_be_found_are_left_to_edit(draft, survey):
    told, _ = draft(survey[["ph"]], crs=None)
    assert told.edits.keys() == {"samples.x", "samples.y", "samples.crs"}


def test_an_untidy_table_is_drafted_as_it_is_read(draft, survey):
    survey = survey.rename(columns={"x": "Rechtswert", "y": "Hochwert", "ph": "Corg [g/kg]"})
    survey.iloc[0, 2] = -9999
    title = "\ufeffA survey of the valley, as it was in the spring of 2009\n\n"
    told, job = draft(title + survey.to_csv(sep=";", decimal=","))
    assert job["properties"] == {"soc": {"column": "Corg [g/kg]", "unit": "g/kg"}}
    assert kept(told) == {("soc", ""): SITES - 1}


@pytest.mark.parametrize("layout", ["pair", "interval", "wide"])
def test_depths_are_found_in_each_layout(draft, survey, layout):
    upper, lower = (
        survey.assign(Profile=range(SITES)),
        survey.assign(Profile=range(SITES), ph=survey.ph + 1),
    )
    table = {
        "pair": pd.concat(
            [upper.assign(top_cm=0, bottom_cm=10), lower.assign(top_cm=10, bottom_cm=40)]
        ),
        "interval": pd.concat([upper.assign(Depth="0-10"), lower.assign(Depth="10-40 cm")]),
        "wide": upper.rename(columns={"ph": "ph_0-10"}).assign(**{"ph_10-40": lower.ph}),
    }[layout]
    told, job = draft(table)
    assert job["samples"]["site"] == "Profile"
    assert kept(told) == {("ph", "0-10cm"): SITES, ("ph", "10-40cm"): SITES}


def test_an_id_of_each_horizon_is_not_taken_for_the_site(draft, survey):
    table = pd.concat([survey.assign(top=0, bottom=10), survey.assign(top=10, bottom=40)])
    assert "site" not in draft(table.assign(lab_id=range(2 * SITES)))[1]["samples"]


def test_properties_are_chosen_by_column_and_may_be_renamed(draft, survey):
    table = survey.assign(Zn=survey.ph * 10, K=survey.ph * 20)
    assert kept(draft(table, properties=["zinc=zn", "K"])[0]).keys() == {("zinc", ""), ("k", "")}
    with pytest.raises(InputError, match=r"no column 'Znn'\. Did you mean 'Zn'"):
        draft(table, properties=["Znn"])


def test_vector_files_bring_their_crs_and_their_classes(draft, survey, tmp_path):
    def vector(name, shapes, column, values):
        kind, path = shapes[0].geom_type, tmp_path / name
        pyogrio.raw.write(
            path, shapely.to_wkb(shapes), [values], [column], geometry_type=kind, crs=UTM
        )
        return path

    points = vector("s.gpkg", shapely.points(survey[["x", "y"]]), "ph", survey.ph.to_numpy())
    halves = shapely.box([WEST, WEST + 2000], NORTH - 3000, [WEST + 2000, WEST + 4000], NORTH)
    rocks = vector("rocks.gpkg", halves, "rock", np.array(["chalk", "till"], dtype=object))
    told, job = draft(points, raster(tmp_path / "a.tif"), str(rocks), crs=None)
    assert not told.edits
    assert job["covariates"]["rocks"]["column"] == "rock"
    assert kept(told) == {("ph", ""): SITES}


@pytest.mark.parametrize(
    ("name", "count", "colours", "kind"),
    [
        ("a", 6, None, "categorical"),
        ("a", 60, None, "numeric"),
        ("landcover", 60, None, "categorical"),
        ("a", 60, {0: (1, 2, 3)}, "categorical"),
        ("dem", 6, None, "terrain"),
    ],
)
def test_whole_numbers_are_never_sorted_without_a_mark(
    draft, survey, tmp_path, name, count, colours, kind
):
    told, job = draft(survey, raster(tmp_path / f"{name}.tif", codes(count), colours=colours))
    assert job["covariates"][name]["kind"] == kind
    assert f"covariates.{name}.kind" in told.guesses


def test_tiles_dates_and_bands_are_told_apart(draft, survey, tmp_path):
    half = np.random.default_rng(0).normal(size=(30, 20))
    for i in range(2):
        raster(tmp_path / "dem" / f"N47E01{i}.tif", half, corner=(WEST + 2000 * i, NORTH))
    for month in range(1, 13):
        raster(tmp_path / "images" / f"ndvi_2009-{month:02}-15.tif")
    for name in ("b3.tif", "b4.tif", "dem_slope.tif"):
        raster(tmp_path / "images" / name)
    raster(tmp_path / "images" / "scene.tif", np.ones((2, 30, 40)), names=["red", "nir"])
    (tmp_path / "images" / "b3.tif.aux.xml").write_text("<PAMDataset/>")
    told, job = draft(survey, str(tmp_path / "dem"), str(tmp_path / "images" / "*"))
    kinds = {name: own.get("kind") for name, own in job["covariates"].items()}
    plain = dict.fromkeys(["b3", "b4", "own_dem_slope", "scene_red", "scene_nir"])
    assert kinds == {"dem": "terrain", "ndvi": "series", **plain}
    assert job["covariates"]["ndvi"]["source"] == "images/ndvi_2009-*-15.tif"
    assert job["grid"]["bounds"] == [WEST, NORTH - 3000, WEST + 4000, NORTH]
    assert kept(told) == {("ph", ""): SITES}


@pytest.mark.parametrize(
    ("crs", "corner", "size", "resolution"),
    [("EPSG:4326", (14.99, 47.86), 0.002, 250), ("EPSG:3857", (1_669_000, 6_084_000), 200, 200)],
)
def test_degrees_and_web_mercator_get_a_grid_in_true_metres(
    draft, survey, tmp_path, crs, corner, size, resolution
):
    told, job = draft(survey, raster(tmp_path / "a.tif", crs=crs, corner=corner, size=size))
    assert (job["grid"]["crs"], job["grid"]["resolution"]) == (UTM, resolution)
    assert kept(told) == {("ph", ""): SITES}


def test_a_global_raster_gets_an_equal_area_grid_around_a_continental_survey(
    draft, survey, tmp_path
):
    world = raster(tmp_path / "a.tif", np.ones((180, 360)), "EPSG:4326", (-180, 90), 1)
    spread = survey.assign(x=np.linspace(-5, 25, SITES), y=np.linspace(40, 60, SITES))
    told, job = draft(spread, world, crs="EPSG:4326")
    assert "+proj=laea +lat_0=50.00 +lon_0=10.00" in job["grid"]["crs"]
    assert kept(told) == {("ph", ""): SITES}


def test_a_first_map_is_kept_small(draft, survey, tmp_path):
    told, _ = draft(survey, raster(tmp_path / "a.tif", np.zeros((3000, 4000), "uint8"), size=1))
    assert cloudmap.check(told.job).grid.resolution == 2
    assert "has 1 m" in told.guesses["grid.resolution"]


def test_rasters_of_different_regions_are_refused(draft, survey, tmp_path):
    far = raster(tmp_path / "far.tif", corner=(WEST + 50_000, NORTH))
    with pytest.raises(InputError, match="no area in common"):
        draft(survey, raster(tmp_path / "a.tif"), far, crs=None)


NAMES = st.sampled_from(
    ["x", "y", "ph", "top", "to", "depth", "id", "a_0-5", "a_5-9", ""]
) | st.text(max_size=8)
CELLS = st.sampled_from(
    ["", "NA", "0", "5", "-9999", "<1", "0-5", "5-0", "1,5", "1e400", "500100", "5299900"]
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(NAMES, min_size=1, max_size=4), st.lists(CELLS, min_size=4, max_size=4), st.booleans()
)
def test_any_table_gives_valid_toml_or_a_message(draft, survey, names, cells, numbers):
    extra = pd.DataFrame([cells[: len(names)]] * SITES, columns=names)
    if numbers:
        extra.iloc[1:] = np.arange((SITES - 1) * len(names)).reshape(SITES - 1, -1).astype(str)
    try:
        told, _ = draft(pd.concat([survey[["x", "y"]], extra], axis=1))
        assert told.edits or cloudmap.Job.load(told.job).properties
    except InputError as error:
        assert "samples.csv" in str(error)  # noqa: PT017 (either outcome is right)


@pytest.mark.parametrize("inside", [True, False])
def test_brackets_in_a_folder_are_no_pattern(survey, tmp_path, inside):
    folder = tmp_path / "farm [2024]"
    folder.mkdir()
    for i in range(4):
        raster(folder / f"tiles/dem_{i}.tif", corner=(WEST + 4000 * i, NORTH))
    survey.to_csv(folder / "samples.csv", index=False)
    job = (folder if inside else tmp_path) / "job.toml"
    write_draft(Request(str(folder / "samples.csv"), [str(folder / "tiles")], str(job), UTM))
    assert cloudmap.check(job).covariates.keys() == {"dem"}


def test_a_workbooks_header_is_found_by_names_with_units(draft, survey, tmp_path):
    named = survey.rename(columns={"x": "Easting (m)", "y": "Northing (m)"})
    with pd.ExcelWriter(path := tmp_path / "samples.xlsx") as book:
        named.to_excel(book, index=False, startrow=2)
        pd.DataFrame(columns=list("abcdefg")).to_excel(book, sheet_name="notes")
    assert draft(path)[1]["samples"]["x"] == "Easting (m)"


@pytest.mark.parametrize("code", [-999.900024414, -3.4028234663852886e38])
def test_codes_and_words_for_missing_hide_no_column(draft, survey, tmp_path, code):
    survey.loc[0, "ph"] = code
    draft(survey.assign(depth=["0-10"] * (SITES - 1) + ["NA"]))
    (found,) = cloudmap.check(tmp_path / "cloudmap.toml").samples
    assert (found.property, found.depth, found.kept) == ("ph", "0-10cm", SITES - 2)


def test_a_value_that_sounds_like_an_axis_makes_no_header(draft, survey):
    table = survey.rename(columns={"x": "rw", "y": "hw"}).assign(aspect="North")
    assert draft(table)[1]["samples"]["x"] == "rw"


@pytest.mark.parametrize(
    ("depths", "odd", "missing"),
    [
        ({"top": 0, "bottom": 20}, {"top": -9999, "bottom": -9999}, [-9999]),
        ({"top": 0, "bottom": 20}, {"top": 0, "bottom": -9}, [-9]),
        ({"top": 0, "bottom": 20}, {"top": -9, "bottom": 0}, None),
        ({"depth": "0-20"}, {"depth": "-999"}, [-999]),
    ],
)
def test_fill_codes_among_depths_are_listed(draft, survey, depths, odd, missing):
    table = survey.assign(**depths)
    table.loc[:9, list(odd)] = list(odd.values())
    told, job = draft(table)
    assert job["samples"].get("missing") == missing
    assert job["samples"]["depths"][-1] == [0, 20]
    assert max(kept(told).values()) == SITES - 10
