import pytest

from cloudmap.errors import InputError
from tests.samples.surveys import reasons, survey, values

DEGREES = "x,y,v\n15.01,47.84,1\n15.02,47.85,2\n15.03,47.83,3\n"


def test_degrees_are_longitude_first_whatever_the_crs_says(tmp_path):
    found = survey(tmp_path / "t.csv", "x,y,v\n15,47.85,1", crs="EPSG:4326")
    assert found.sites.xy[0] == pytest.approx([500_000, 5_299_629], abs=1)


def test_points_that_miss_the_grid_are_counted_with_the_likely_cause(tmp_path):
    found = survey(
        tmp_path / "t.csv", DEGREES + "16,47.84,4\n47.84,15.01,5\n,47.84,6\n15,999,7", crs=4326
    )
    assert values(found) == [1, 2, 3]
    assert sorted(reasons(found, "dropped")) == [
        "no coordinates",
        "outside the grid",
        "outside the grid",
        "outside the grid: x and y look swapped",
    ]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (DEGREES, {"x": "y", "y": "x", "crs": 4326}, "With x and y swapped, 3 lie inside"),
        (DEGREES, {}, "would lie inside with samples.crs = 'EPSG:4326'"),
        (DEGREES, {"x": "y", "y": "x"}, "'EPSG:4326', not 'EPSG:32633', and x and y swapped"),
        (
            "x,y,v\n500100,5299000,1",
            {"crs": 4326},
            "would lie inside with samples.crs = 'EPSG:32633'",
        ),
        (
            DEGREES.replace(",47", ",-47"),
            {"crs": 4326},
            r"around \(15.02, -47.84\), and the grid around \(15.02",
        ),
        (DEGREES, {"crs": None}, "Set samples.crs"),
    ],
)
def test_a_swap_or_a_wrong_crs_is_named(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=message):
        survey(tmp_path / "t.csv", content, **keys)


LINKED = """id,x,y,v,fold,set
a,500100,5299000,1,1,train
b,500100,5299000,2,2.0,test
B,500200,5299000,3,2,train
c,500300,5299000,4,2.0,train
"""


def test_rows_that_share_a_place_or_an_id_share_a_fold(tmp_path):
    found = survey(tmp_path / "t.csv", LINKED, site="id", fold="fold")
    assert (
        found.sites.groups[0]
        == found.sites.groups[1]
        == found.sites.groups[2]
        != found.sites.groups[3]
    )
    assert found.sites.folds.tolist() == ["1", "1", "1", "2"]
    assert (
        reasons(found, "altered")
        == ["moved to the fold of another row with its id or coordinates"] * 2
    )


def test_a_held_out_row_takes_its_whole_site_along(tmp_path):
    found = survey(tmp_path / "t.csv", LINKED, site="id", holdout={"set": ("TEST",)})
    assert found.sites.holdout.tolist() == [True, True, True, False]


def test_a_filter_leaves_rows_out_and_says_so(tmp_path):
    found = survey(tmp_path / "t.csv", LINKED, where={"fold": 2, "set": ["train"]})
    assert values(found) == [3, 4]
    assert reasons(found, "dropped") == ["left out by samples.where"] * 2
    with pytest.raises(InputError, match="Did you mean 'train'"):
        survey(tmp_path / "t.csv", where={"set": "trian"})


def test_a_site_without_a_fold_is_an_error(tmp_path):
    with pytest.raises(InputError, match="row 5, column 'fold'"):
        survey(tmp_path / "t.csv", LINKED.replace("4,2.0", "4,"), fold="fold")


def test_the_holdout_set_needs_no_fold(tmp_path):
    content = "x,y,v,f,set\n500010,5299000,1,1,\n500020,5299000,2,2,\n500030,5299000,3,,test"
    found = survey(tmp_path / "t.csv", content, fold="f", holdout={"set": ("test",)})
    assert found.sites.folds.tolist() == ["1", "2", ""]


@pytest.mark.parametrize("word", ["", "NA", "N/A", "-", "NULL"])
def test_a_word_for_missing_is_no_fold_and_no_id(tmp_path, word):
    content = f"x,y,v,f\n500010,5299000,1,1\n500020,5299000,2,{word}\n500030,5299000,3,{word}"
    with pytest.raises(InputError, match=r"row 3.*is not a fold"):
        survey(tmp_path / "t.csv", content, fold="f")
    assert len(set(survey(tmp_path / "t.csv", site="f").sites.groups)) == 3


@pytest.mark.parametrize(("site", "rest"), [("id", "NA,NA,NA"), ("id", "a,-,-"), (None, "a,NA,NA")])
def test_a_profile_continues_under_words_for_missing(tmp_path, site, rest):
    content = f"id,x,y,top,bottom,v\na,500010,5299000,0,10,1\n{rest},10,20,3"
    keys = {"top": "top", "bottom": "bottom", "depths": [[0, 20]]}
    assert values(survey(tmp_path / "t.csv", content, site=site, **keys)) == [2]


def test_a_code_may_stand_for_a_missing_interval(tmp_path):
    content = "x,y,d,v\n500010,5299000,0-10,1\n500020,5299000,-9999,2"
    found = survey(tmp_path / "t.csv", content, interval="d", depths=[[0, 10]], missing=[-9999])
    assert (values(found), reasons(found, "dropped")) == ([1], ["no depth"])


@pytest.mark.parametrize(("plot", "kept"), [("1.1", [1]), (1.1, [1, 2]), ("1.1000", [1, 2])])
def test_a_filter_tells_labels_that_are_equal_as_numbers(tmp_path, plot, kept):
    content = "x,y,v,plot\n500010,5299000,1,1.1\n500020,5299000,2,1.10"
    assert values(survey(tmp_path / "t.csv", content, where={"plot": plot})) == kept
