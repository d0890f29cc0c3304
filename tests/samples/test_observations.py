import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.samples.layout import Depth, Variable
from cloudmap.samples.measurements import Measurand
from tests.samples.surveys import reasons, survey, values

KEYS = {"site": "id", "top": "a", "bottom": "b", "depths": [[0, 5], [5, 15], [15, 30]]}
LONG = """id,x,y,a,b,v
p,500100,5299000,0,10,8
p,500100,5299000,10,30,4
q,500200,5299000,0,10,6
q,500200,5299000,10,30,5
"""


def table(found):
    return np.array([values(found, depth) for depth in range(3)])


@pytest.fixture
def expected(tmp_path):
    return pytest.approx(table(survey(tmp_path / "long.csv", LONG, **KEYS)))


def test_the_weighted_method_gives_plain_means(tmp_path):
    assert table(survey(tmp_path / "t.csv", LONG, **KEYS, depth_method="weighted")).tolist() == [
        [8, 6],
        [6, 5.5],
        [4, 5],
    ]


def test_depths_in_one_column(tmp_path, expected):
    content = (
        LONG.replace("a,b", "d").replace(",0,10,", ",0-10,").replace(",10,30,", ",10 – 30 cm,")
    )
    assert (
        table(
            survey(
                tmp_path / "t.csv",
                content,
                site="id",
                interval="d",
                depths=["0-5", "5-15", "15-30"],
            )
        )
        == expected
    )


def test_a_column_for_each_depth(tmp_path, expected):
    wide = Variable("v", {Depth(0, 10): "v1", Depth(10, 30): "v2"})
    content = "x,y,v1,v2\n500100,5299000,8,4\n500200,5299000,6,5"
    assert table(survey(tmp_path / "t.csv", content, wide, depths=KEYS["depths"])) == expected
    assert values(survey(tmp_path / "t.csv", variable=wide), 1) == [4, 5]


def test_a_table_of_sites_joined_to_horizons(tmp_path, expected):
    (tmp_path / "sites.csv").write_text("ID;x;y\nQ;500200;5299000\np;500100;5299000")
    content = "id,a,b,v\np,0,10,8\nq,10,30,5\np,10,30,4\nq,0,10,6\nr,0,10,1"
    found = survey(tmp_path / "t.csv", content, sites=str(tmp_path / "sites.csv"), **KEYS)
    assert table(found) == expected
    assert reasons(found, "dropped") == ["no coordinates"]


@pytest.mark.parametrize("blank", ["p,,,10", ",,,10", ",500100,5299000,10"])
def test_a_profile_may_state_its_place_or_id_only_once(tmp_path, expected, blank):
    assert (
        table(survey(tmp_path / "t.csv", LONG.replace("p,500100,5299000,10", blank), **KEYS))
        == expected
    )


ONCE = LONG.replace("p,500100,5299000,10", ",,,10").replace("q,500200,5299000,10", ",,,10")


def test_a_place_stated_once_needs_no_ids(tmp_path, expected):
    assert table(survey(tmp_path / "t.csv", ONCE, **KEYS | {"site": None})) == expected


def test_a_horizon_stays_with_its_profile_when_the_first_is_filtered_out(tmp_path):
    found = survey(
        tmp_path / "t.csv", ONCE, **KEYS, where={"v": [8, 4, 5]}, depth_method="weighted"
    )
    assert values(found, 2) == [4, 5]


def test_a_profile_without_id_or_place_does_not_join_the_one_above(tmp_path, expected):
    found = survey(tmp_path / "t.csv", LONG + ",,,0,10,99\n,,,10,30,99", **KEYS)
    assert table(found) == expected
    assert reasons(found, "dropped") == ["no coordinates"] * 2


def test_zero_as_a_missing_code_spares_the_surface(tmp_path, expected):
    assert table(survey(tmp_path / "t.csv", LONG, **KEYS, missing=0)) == expected


def test_a_gap_is_in_the_ledger(tmp_path):
    found = survey(tmp_path / "t.csv", LONG.replace("10,30,4", "15,30,4"), **KEYS)
    assert reasons(found, "altered") == [
        "50% of this depth lies in a gap between horizons, and is interpolated"
    ]


def test_a_plain_column_beside_wide_ones_holds_at_every_depth(tmp_path):
    found = survey(tmp_path / "t.csv", "x,y,v\n500100,5299000,8", depths=KEYS["depths"])
    assert table(found) == pytest.approx(np.full((3, 1), 8))


def test_a_shallow_profile_is_not_extrapolated(tmp_path):
    found = survey(
        tmp_path / "t.csv", LONG.replace("10,30,4", "10,20,4").replace("10,30,5", "10,27,5"), **KEYS
    )
    assert len(values(found, 2)) == 1
    assert reasons(found, "dropped") == ["the horizons cover too little of this depth"]
    assert reasons(found, "altered") == [
        "the mean of the 80% of this depth that the horizons cover"
    ]


def test_overlaps_and_missing_depths_are_in_the_ledger(tmp_path):
    found = survey(
        tmp_path / "t.csv", LONG + "p,500100,5299000,5,15,7\nq,500200,5299000,,,9", **KEYS
    )
    assert set(reasons(found, "altered")) == {"overlapping horizons were averaged"}
    assert [(e.rows, e.reason) for e in found.ledger() if e.status == "dropped"] == [
        ("7", "no depth")
    ]


def test_a_spline_that_overshoots_is_held_to_what_was_measured(tmp_path):
    content = LONG.replace("0,10,8", "0,10,1").replace("10,30,4", "10,12,99")
    found = survey(tmp_path / "t.csv", content, Variable("v", "v", Measurand((0, 100))), **KEYS)
    assert values(found)[0] == 1
    assert "the spline left the bounds: held at the nearest measured value" in reasons(
        found, "altered"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10,30,4", "30,10,4", "row 3, column 'a': '30' puts the top below the bottom"),
        (
            "p,500100,5299000,10",
            "p,500150,5299000,10",
            "row 3, column 'id': 'p' has other coordinates in row 2",
        ),
    ],
)
def test_a_contradiction_names_its_row(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        survey(tmp_path / "t.csv", LONG.replace(old, new), **KEYS)


def test_edgeroi_reads_the_same_from_two_tables_as_from_their_join(data):
    folder, grid = data / "data/edgeroi", Grid("EPSG:32755", 730_000, 6_690_000, 90, 90, 600, 800)
    keys = {
        "x": "LONGDA94",
        "y": "LATGDA94",
        "crs": 4283,
        "site": "SOURCEID",
        "top": "UHDICM",
        "bottom": "LHDICM",
    }
    keys |= {"depths": KEYS["depths"], "grid": grid, "variable": Variable("ph", "PHIHO5")}
    joined = survey(folder / "samples.csv", **keys)
    apart = survey(folder / "horizons.csv", sites=str(folder / "sites.csv"), **keys)
    assert (len(joined.sites.ids), len(set(joined.sites.groups))) == (359, 353)
    assert values(apart, 1) == values(joined, 1)
