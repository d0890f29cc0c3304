from dataclasses import replace

import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.sources.classes import Reclassification, legend
from tests.covariates.scenery import GRID, layers, plan, write
from tests.covariates.test_polygons import save

CODES = np.float32([1, 2, 7, np.nan])


@pytest.mark.parametrize(
    ("level", "classes", "expected"),
    [(1, 5, [1, 2, 2, 3, 5]), (2, 15, [11, 21, 23, 31, 52]), (3, 44, [111, 211, 231, 311, 523])],
)
def test_corine_levels_take_both_numberings(level, classes, expected):
    table = Reclassification.of(f"corine-{level}")
    assert len(table.legend) == classes
    for codes in ([1, 12, 18, 23, 44, 48], [111, 211, 231, 311, 523, 999]):
        np.testing.assert_array_equal(table.apply(np.float32(codes), "clc"), [*expected, np.nan])
    labels = dict(legend("corine"))
    assert labels[24] == labels[312] == "Coniferous forest"


def test_classes_are_regrouped_before_the_mode_is_taken(tmp_path):
    cell = np.uint16([[211, 211, 211], [211, 311, 311], [312, 312, 313]])
    table = {"kind": "categorical", "source": write(tmp_path / "clc.tif", np.tile(cell, (8, 10)))}
    coarse = replace(GRID, dx=60, dy=60, height=8, width=10)
    fine, grouped = (
        plan(table | keys, tmp_path, coarse) for keys in ({}, {"reclassify": "corine-2"})
    )
    assert (layers(fine, coarse)[""] == 211).all()
    assert (layers(grouped, coarse)[""] == 31).all()
    assert (31, "Forests") in grouped.layers[0].legend
    assert plan(table | {"legend": {"211": "wheat"}}, tmp_path).layers[0].legend == (
        (211, "wheat"),
    )


def test_unlisted_codes_fail_vanish_or_stay():
    with pytest.raises(InputError, match=r"geology\.tif holds the codes 7, which"):
        Reclassification.of({"soft": [1, 2]}).apply(CODES, "geology.tif")
    named = Reclassification.of({"hard": [2], "soft": [1]}, "missing")
    np.testing.assert_array_equal(named.apply(CODES, ""), [2, 1, np.nan, np.nan])
    assert named.legend == ((1, "hard"), (2, "soft"))
    numbered = Reclassification.of({"0": [1, 2]}, "keep")
    np.testing.assert_array_equal(numbered.apply(CODES, ""), [0, 0, 7, np.nan])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"1": [1], "2": [1]}, "code 1 in two classes"),
        ({}, "must list codes"),
        ("corine2", "Did you mean 'corine-2'"),
        ({"soft": [1]}, "could collide"),
    ],
)
def test_refusals(groups, message):
    with pytest.raises(InputError, match=message):
        Reclassification.of(groups, "keep")


@pytest.mark.parametrize(
    ("given", "groups", "label"),
    [
        ("corine", "corine-2", (31, "Forests")),
        ("corine", {"woods": [311]}, (1, "woods")),
        ({"1": "urban", "311": "oak"}, {"woods": [311]}, (1, "woods")),
        ({"3": "industry", "23": "oak"}, "corine-1", (3, "Forest and semi-natural areas")),
        ({"31": "Wald"}, "corine-2", (31, "Wald")),
        ({"7": "woods"}, {"7": [311]}, (7, "woods")),
    ],
)
def test_new_codes_never_take_the_sources_labels(tmp_path, given, groups, label):
    raster = {"source": write(tmp_path / "a.tif", np.full((24, 30), 311, np.uint16))}
    polygons = {"source": save(tmp_path / "a.gpkg", code=[311] * 3), "column": "code"}
    for source in raster, polygons:
        table = {"kind": "categorical", "legend": given, "reclassify": groups, **source}
        assert label in plan(table, tmp_path).layers[0].legend
