import numpy as np
import pytest

import cloudmap
from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.pipeline.survey import job_survey

GRID = Grid("EPSG:32633", 500_000, 5_001_000, 10, 10, 100, 100)
TABLE = """\
x,y,sand,silt,clay,soc,soc_sd,n,ph
500100,5000100,40,40,20,15,,1.5,7
500200,5000200,42,42,21,15,4,0,5.5
500300,5000300,10,30,60,30,2,2,8
500400,5000400,50,30,20,,,1,4
"""
JOB = """\
output = "out"
[grid]
like = "dem.tif"
[samples]
path = "samples.csv"
x = "x"
y = "y"
crs = "EPSG:32633"
[properties]
sand.unit = "%"
silt.unit = "%"
clay.unit = "%"
soc = { unit = "g/kg", error = "soc_sd" }
"""
CAPACITY = {"function": "field-capacity", "inputs": {"carbon": "soc"}}
CEC = {
    "function": "linear",
    "intercept": 2,
    "coefficients": {"clay": 0.5, "soc": 3, "ph": 1},
    "expects": {"soc": "%"},
}
INDICATORS = {
    "ph": {"breaks": [5.5, 7.5], "scores": [1, 4, 2]},
    "soc": {"breaks": [18], "scores": [1, 4], "weight": 2},
}


@pytest.fixture
def calculate(tmp_path):
    """The records of a property "new" with the given keys, under other settings."""
    (tmp_path / "samples.csv").write_text(TABLE)
    (tmp_path / "job.toml").write_text(JOB)

    def records(settings=None, **keys):
        job = cloudmap.Job.load(tmp_path / "job.toml", {"properties.new": keys} | (settings or {}))
        return next(o for o in job_survey(job, GRID).observations if o.property == "new").records

    return records


def test_a_ratio_carries_its_inputs_errors_and_drops_what_is_undefined(calculate):
    ratio = calculate(expression="soc / n")
    assert ratio["value"][[0, 2]].tolist() == [10, 15]
    assert ratio["error"][[0, 2]] == pytest.approx([0, 1])
    assert ratio["fault"][1] == "the expression is undefined for its values"
    assert ratio["fault"][3] == "no value of soc"


def test_field_capacity_takes_closed_texture_and_converted_carbon(calculate):
    capacity = calculate(pedotransfer=CAPACITY)
    assert capacity["value"][:2] == pytest.approx([0.3105, 0.3105], abs=5e-5)
    in_percent = calculate(pedotransfer=CAPACITY, unit="%")
    assert in_percent["value"][0] == pytest.approx(31.05, abs=5e-3)


def test_errors_of_texture_reach_a_function_of_it(calculate):
    half = calculate({"properties.clay.error": 4}, expression="clay / 2")
    assert half["error"] == pytest.approx([2] * 4)


def test_a_part_may_be_the_rest_of_its_whole(calculate):
    rest = calculate(
        {"compositions": {"texture": ["sand", "clay", "new"]}}, expression="100 - sand - clay"
    )
    assert rest["value"].tolist() == [40, 37, 30, 30]


def test_a_linear_function_converts_units_and_adds_its_own_error(calculate):
    cec = calculate(pedotransfer=CEC, error=0.5)
    assert cec["value"][0] == pytest.approx(2 + 0.5 * 20 + 3 * 1.5 + 7)
    assert cec["error"][:2] == pytest.approx([0.5, np.hypot(0.5, 3 * 0.4)])


@pytest.mark.parametrize(
    ("combine", "expected"),
    [("mean", [2, 2, 10 / 3]), ("sum", [6, 6, 10]), ("geometric", np.cbrt([4, 4, 32]))],
)
def test_a_rating_weighs_the_scores_of_classes(calculate, combine, expected):
    rating = calculate(rating={"indicators": INDICATORS, "combine": combine})
    assert rating["value"][:3] == pytest.approx(expected)
    assert rating["fault"][3] == "no value of soc"
    # Measured; predicted near a break; predicted far from any.
    assert rating["error"][0] == 0 < rating["error"][2] < 1e-6 < rating["error"][1]


def test_a_rating_may_take_the_worst_score_of_a_calculated_property(calculate):
    indicators = {"ph": INDICATORS["ph"], "fc": {"breaks": [0.35], "scores": [3, 5]}}
    rating = calculate(
        {"properties.fc.pedotransfer": CAPACITY},
        rating={"indicators": indicators, "combine": "min"},
    )
    assert rating["value"][:3].tolist() == [3, 3, 2]


@pytest.mark.parametrize(
    ("settings", "keys", "message"),
    [
        ({"properties.soc.unit": ""}, {"pedotransfer": CAPACITY}, "unit of soc is not stated"),
        ({"properties.soc.unit": "t/ha"}, {"pedotransfer": CAPACITY}, "'t/ha' cannot be converted"),
        ({"properties.soc.unit": "g/g"}, {"pedotransfer": CAPACITY}, "carbon reaches 3000%"),
        ({"properties.clay.unit": "g/g"}, {"pedotransfer": CAPACITY}, "add up to as much as"),
        ({}, {"pedotransfer": CAPACITY, "unit": "g/kg"}, "'g/kg' cannot be converted"),
        ({}, {"pedotransfer": CAPACITY | {"units": {"soc": "%"}}}, "soc has the unit 'g/kg'"),
        ({}, {"pedotransfer": CAPACITY | {"inputs": {"carbn": "soc"}}}, "Did you mean 'carbon'"),
        ({}, {"pedotransfer": {"function": "linear"}}, "needs intercept and coefficients"),
        ({}, {"pedotransfer": CEC, "expression": "ph"}, "give only one of"),
        ({}, {"pedotransfer": CEC, "bounds": [0, 30]}, "row 4: new comes to 49"),
        ({}, {"rating": {"indicators": {"ph": {"breaks": [5], "scores": [1]}}}}, "make 2 classes"),
        (
            {},
            {"rating": {"indicators": {"ph": {"breaks": [5, 5], "scores": [1, 2, 3]}}}},
            "do not rise",
        ),
        ({}, {"rating": {"indicators": INDICATORS, "combine": "min"}}, "takes no weights"),
        ({"properties.old.expression": "new"}, {"expression": "old"}, "calculated from each other"),
        ({}, {"expression": "__import__(ph)"}, "unknown function"),
    ],
)
def test_faults_are_named(calculate, settings, keys, message):
    with pytest.raises(InputError, match=message):
        calculate(settings, **keys)
