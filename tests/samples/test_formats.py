import contextlib
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer

from cloudmap.errors import InputError
from cloudmap.samples import formats
from cloudmap.sources.polygons import read_polygons
from tests.samples.surveys import survey, values

CLEAN = "x,y,v\n500100.5,5299000,6.5\n500200,5298000,7.25\n"
FRAME = pd.DataFrame({"x": [500100.5, 500200], "y": [5299000, 5298000], "v": [6.5, 7.25]})


def assert_clean(found):
    assert values(found) == [6.5, 7.25]
    assert found.sites.xy == pytest.approx(FRAME[["x", "y"]].to_numpy(), abs=1e-3)
    assert len(found.ledger()) == 2


VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'x,y,v\n"500100,5",5299000,"6,5"\n500200,5298000,"7,25"',
    "grouped digits": "x;y;v\n500.100,5;5.299.000;6,5\n500.200;5 298 000;7,25",
    "byte-order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "title rows": 'Soil survey, 2024,,,,\nThe "north" field\n\n' + CLEAN,
    "title that quotes": '"North" field\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes and spaces": '"x" , "y" , "v" \n"500100.5" , 5299000, "6.5"\n500200,5298000,7.25',
    "capitals": CLEAN.upper(),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "repeated header": CLEAN.replace("6.5\n", "6.5\nx,y,v\n"),
    "other order": "v,y,x\n7.25,5298000,500200\n6.5,5299000,500100.5",
    "notes over two lines": 'x,y,v,note\n500100.5,5299000,6.5,"wet,\nstony"\n500200,5298000,7.25',
    "exponents": "x,y,v\n5.001005E+05,5.299e6,+6.50\n500200,5298000,725e-2",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    assert_clean(survey(tmp_path / "t.csv", VARIANTS[name]))


def test_gzip(tmp_path):
    assert_clean(survey(tmp_path / "t.CSV.gz", gzip.compress(CLEAN.encode())))


def test_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    assert_clean(survey(tmp_path / "t.parquet"))


def test_the_sheet_with_the_columns_is_found_and_two_such_need_a_name(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for row in (
        ["Survey"],
        [],
        ["X", "Y ", "V"],
        [500100.5, 5299000, "6,5"],
        [],
        [500200, 5298000, 7.25],
    ):
        (book["Lab"] if "Lab" in book else book.create_sheet("Lab")).append(row)
    book.save(tmp_path / "t.xlsx")
    assert_clean(survey(tmp_path / "t.xlsx"))
    book.copy_worksheet(book["Lab"])["C4"] = 9
    book.save(tmp_path / "t.xlsx")
    assert_clean(survey(tmp_path / "t.xlsx", sheet="lab"))
    with pytest.raises(InputError, match=r"several sheets.*Lab Copy"):
        survey(tmp_path / "t.xlsx")


@pytest.mark.parametrize("name", ["t.gpkg", "t.geojson", "t.shp"])
def test_a_vector_file_brings_its_points_and_crs(tmp_path, name):
    lon, lat = Transformer.from_crs(32633, 4326, always_xy=True).transform(FRAME.x, FRAME.y)
    points = shapely.to_wkb(shapely.points(lon, lat))
    pyogrio.raw.write(
        tmp_path / name, points, [FRAME.v.to_numpy()], ["V"], crs="EPSG:4326", geometry_type="Point"
    )
    assert_clean(survey(tmp_path / name, x=None, y=None, crs=None))


def test_other_text_than_utf8_needs_its_encoding_named(tmp_path):
    content = ("Böden\n" + CLEAN).encode("cp1252")
    with pytest.raises(InputError, match=r"t\.csv is not utf-8 text.*encoding = "):
        survey(tmp_path / "t.csv", content)
    assert_clean(survey(tmp_path / "t.csv", encoding="cp1252"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("7.25", "7,25"), "row 3, has 4 cells under a header of 3"),
        (CLEAN.replace("6.5", '"6.5'), "row 2, is not valid delimited text"),
        (CLEAN.replace(",v", ",vv"), "has no column 'v'. Did you mean 'vv'"),
        ("x,y,v,v\n500100,5299000,1,2", "has 2 columns named 'v'"),
        ("Title\n\n" + CLEAN.replace("7.25", "7.2x"), "row 5, column 'v': '7.2x' is not a number"),
        ("x,y,v\n", "has no rows of data"),
        ("", "has no header row"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        survey(tmp_path / "t.csv", content)


def test_a_table_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MOST_BYTES", 1 << 20)
    with pytest.raises(InputError, match="more than 1 MiB"):
        survey(tmp_path / "t.csv.gz", gzip.compress(bytes(2 << 20)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


PROFILE = (
    "id,x,y,a,b,v\np,500100,5299000,0,10,6.5\np,500100,5299000,10,30,<7\nq,500200,5298000,0,20,3\n"
)
EDITS = st.lists(
    st.tuples(
        st.integers(0, len(PROFILE)),
        st.integers(0, 3),
        st.text('",;\n\r\0 .-<e9\ufeffé', max_size=4),
    ),
    max_size=4,
)


@settings(max_examples=300)
@given(EDITS)
def test_a_mangled_table_is_read_or_refused(folder, edits):
    content = PROFILE
    for start, length, insert in edits:
        content = content[:start] + insert + content[start + length :]
    with contextlib.suppress(InputError):
        found = survey(folder / "t.csv", content, site="id", top="a", bottom="b", depths=[[0, 15]])
        assert np.isfinite(values(found)).all()


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.gpkg", "t.csv.gz", "t.shp", "t.xls"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=name):
        survey(tmp_path / name, "some words")


def test_a_workbook_that_breaks_off_is_named(tmp_path):
    pd.DataFrame({"x": 500_010, "y": 5_299_000, "v": range(200)}).to_excel(
        whole := tmp_path / "a.xlsx"
    )
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: -500 if "sheet1" in name else None])
    with pytest.raises(InputError, match=r"t\.xlsx is not an xlsx workbook"):
        survey(tmp_path / "t.xlsx")


def test_a_geopackage_table_needs_no_geometry(tmp_path):
    alone, both, ids = tmp_path / "a.gpkg", tmp_path / "b.gpkg", np.array([1, 2])
    pyogrio.raw.write(alone, None, list(FRAME.to_numpy().T), list(FRAME))
    assert_clean(survey(alone))
    with pytest.raises(InputError, match="has no points"):
        survey(alone, x=None, y=None)
    with pytest.raises(InputError, match="holds no polygon"):
        read_polygons(str(alone), "EPSG:32633")
    points, place = shapely.to_wkb(shapely.points(FRAME.x, FRAME.y)), {"crs": "EPSG:32633"}
    pyogrio.raw.write(both, points, [ids], ["pit"], layer="sites", geometry_type="Point", **place)
    pyogrio.raw.write(both, None, [ids, FRAME.v.to_numpy()], ["pit", "v"], layer="horizons")
    keys = {"x": None, "y": None, "crs": None, "site": "pit", "sites": str(both)}
    assert_clean(survey(both, sheet="horizons", **keys))
    with pytest.raises(InputError, match=r"the layers \['sites', 'horizons'\]"):
        survey(both, sheet="layers", **keys)


def test_zipped_text_is_read_as_any_text_is(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("lab/t.csv", "Title\n" + CLEAN.replace(",", ";").replace(".", ","))
        archive.writestr("readme.txt", "words")
        archive.writestr("__MACOSX/lab/._t.csv", "words")
    assert_clean(survey(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", "words")
    with pytest.raises(InputError, match=r"other\.csv.*Set sheet"):
        survey(path)
    assert_clean(survey(path, sheet="t.csv"))
