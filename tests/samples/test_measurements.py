import numpy as np
import pandas as pd
import pytest

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.samples.layout import Variable
from cloudmap.samples.measurements import Measurand
from tests.samples.surveys import column_of, reasons, survey, values


def test_words_and_codes_for_missing_are_dropped_with_a_reason(tmp_path):
    found = column_of(
        tmp_path, ["1", "", "NA", "n/a", "-9999.0", "Lost", "2"], missing=(-9999, "lost")
    )
    assert values(found) == [1, 2]
    assert reasons(found, "dropped") == ["no value"] * 5


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["6,5", "7.5"], [6.5, 7.5]),
    ],
)
def test_a_column_settles_its_own_decimal_mark(tmp_path, cells, expected):
    assert values(column_of(tmp_path, cells)) == expected


def test_a_mark_that_nothing_settles_is_asked_for(tmp_path):
    with pytest.raises(InputError, match=r"row 2, column 'v': '1,234' could be 1234 or 1\.234"):
        column_of(tmp_path, ["1,234", "2,345"])
    assert values(column_of(tmp_path, ["1,234", "2,345"], decimal=",")) == [1.234, 2.345]


def test_a_value_under_a_limit_counts_as_half_and_one_over_as_the_limit(tmp_path):
    found = column_of(tmp_path, ["<0,2", "< 1", "3", ">50", "≤4"])
    assert values(found) == [0.1, 0.5, 3, 50, 2]
    assert reasons(found, "altered")[0] == "under the detection limit of 0.2: counted as half of it"


@pytest.mark.parametrize(("header", "qualifier"), [("v;V_flag", None), ("v;remarks", "remarks")])
def test_a_qualifier_gives_the_limit_or_flags_the_value_as_one(tmp_path, header, qualifier):
    assert values(
        column_of(tmp_path, [";<0.2", "4;<", "3;", "5;ok"], header, qualifier=qualifier)
    ) == [0.1, 2, 3, 5]


def test_blanks_that_another_column_marks_as_under_a_limit_are_not_dropped_unasked(tmp_path):
    with pytest.raises(InputError, match=r"row 2.*'Bemerkung'.*qualifier"):
        column_of(tmp_path, [";<0.2", "3;", "5;"], "v;Bemerkung")
    assert values(column_of(tmp_path, [";<0.2", "3;", "5;"], "v;Bemerkung", qualifier="")) == [3, 5]


def test_limits_that_may_be_another_columns_are_not_applied(tmp_path):
    content = "x,y,zn_total,zn_dtpa,zn_flag\n500100,5299000,80,,<0.2\n500200,5299000,70,3,"
    with pytest.raises(InputError, match="could be those of 'zn_total' or of 'zn_dtpa'"):
        survey(tmp_path / "t.csv", content, Variable("zn", "zn_total"))
    with pytest.raises(InputError, match=r"row 2.*above the limit"):
        column_of(tmp_path, ["80;<0.2", "3;"], "v;v_q")


def test_a_flagged_zero_is_no_limit(tmp_path):
    assert values(column_of(tmp_path, ["0;ND", "0.4;U", "3;"], "v;v_q", detection_limit=0.2)) == [
        0.1,
        0.2,
        3,
    ]


def test_a_mark_without_a_limit_needs_one(tmp_path):
    with pytest.raises(InputError, match=r"row 2.*detection_limit"):
        column_of(tmp_path, ["n.d.", "3"])
    assert values(column_of(tmp_path, ["n.d.", "<LOD", "0", "3"], detection_limit=1)) == [
        0.5,
        0.5,
        0.5,
        3,
    ]


def test_a_value_outside_the_bounds_names_its_row(tmp_path):
    with pytest.raises(InputError, match="row 3, column 'v': '71' is outside the bounds 0 to 14"):
        column_of(tmp_path, ["7", "71"], bounds=(0, 14))


@pytest.mark.parametrize("code", ["-9999", "-99", "9999"])
def test_an_undeclared_fill_code_is_not_mapped_as_a_value(tmp_path, code):
    with pytest.raises(InputError, match=r"row 3.*looks like a code"):
        column_of(tmp_path, ["70", code, "30"])
    assert len(values(column_of(tmp_path, ["-3000", code, "8000"]))) == 3


def test_usgs_selenium_keeps_its_blanks_under_the_limit_and_silver_is_refused(data, tmp_path):
    columns = ["longitude", "latitude", "se_ppm_q", "se_ppm", "ag_ppm_q", "ag_ppm"]
    table = pd.read_csv(data / "data/usgs-ds801/samples.csv.gz", usecols=columns)
    table.to_csv(tmp_path / "t.csv", index=False)
    place = {
        "x": "longitude",
        "y": "latitude",
        "crs": 4326,
        "grid": Grid("EPSG:5070", -3e6, 4e6, 1e4, 1e4, 450, 600),
    }
    mean = np.mean(values(survey(tmp_path / "t.csv", variable=Variable("se", "se_ppm"), **place)))
    assert mean == pytest.approx(
        table.se_ppm.fillna(table.se_ppm_q.str[1:].astype(float) / 2).mean()
    )
    assert table.se_ppm.mean() / mean == pytest.approx(1.63, abs=0.01)
    with pytest.raises(InputError, match=r"'ag_ppm'.*are under the detection limit"):
        survey(tmp_path / "t.csv", variable=Variable("ag", "ag_ppm"), **place)


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 100)])
def test_a_fill_code_does_not_pass_for_a_value_under_the_limit(tmp_path, bounds):
    with pytest.raises(InputError, match=r"row 3.*'-9999' looks like a code"):
        column_of(tmp_path, ["7", "-9999", "3"], detection_limit=1, bounds=bounds)
    found = column_of(tmp_path, ["7", "-0.02", "3"], detection_limit=1, bounds=bounds)
    assert values(found) == [7, 0.5, 3]


@pytest.mark.parametrize("code", [-1, "-1", "-1,0"])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_code_holds_however_the_job_and_the_file_spell_it(tmp_path, name, code):
    table = pd.DataFrame({"x": [500_010, 500_020], "y": 5_299_000, "v": [2.5, -1.0]})
    getattr(table, f"to_{name[2:]}")(tmp_path / name, index=False)
    assert values(survey(tmp_path / name, missing=[code])) == [2.5]


@pytest.mark.parametrize("code", ["-999.900024414", "-3.40282346638529e+38", "9.96921e36"])
def test_codes_from_float32_and_from_rasters_are_known(tmp_path, code):
    with pytest.raises(InputError, match="looks like a code"):
        column_of(tmp_path, ["7", code])
    assert values(column_of(tmp_path, ["7", code], missing=[float(f"{float(code):.8g}")])) == [7]


def test_float32_values_are_those_that_were_typed(tmp_path):
    v = np.float32([0.7, np.nan, -999.9])
    pd.DataFrame({"x": 500_010, "y": 5_299_000, "v": v}).to_parquet(path := tmp_path / "t.parquet")
    variable = Variable("v", "v", Measurand(detection_limit=0.7))
    assert values(survey(path, variable=variable, missing=[-999.9])) == [0.7]


def test_a_qualifier_that_is_listed_as_missing_marks_no_limit(tmp_path):
    assert values(column_of(tmp_path, [";nd", "2;"], header="v;v_flag", missing=["nd"])) == [2]
