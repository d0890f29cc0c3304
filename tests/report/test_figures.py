import copy
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from cloudmap.grid import Grid
from cloudmap.report import agreement, bars
from cloudmap.report.agreement import Agreement
from cloudmap.report.axes import Axis
from cloudmap.report.cautions import cautions
from cloudmap.report.colours import RAMPS, Scale
from cloudmap.report.contents import Contents
from cloudmap.report.places import ErrorMap
from cloudmap.report.tables import PREDICTION
from cloudmap.store.folder import Folder


@pytest.mark.parametrize("name", ["viridis", "magma", "cividis"])
def test_the_scales_follow_matplotlibs_and_brighten_steadily(name):
    palette = Scale(name, 0, 1).palette.astype(float)
    original = 255 * matplotlib.colormaps[name](np.linspace(0, 1, len(palette)))[:, :3]
    assert np.abs(palette - original).mean() < 2
    assert np.all(np.diff(palette @ [0.21, 0.72, 0.07]) > 0)


@pytest.mark.parametrize("values", [[np.nan], [0.0], [5.0, 5.0], [1.0] * 999 + [2.0]])
def test_an_empty_or_flat_map_still_has_a_scale(values):
    scale = Scale.spanning("viridis", [np.array(values)])
    assert scale.low < scale.high


@given(st.floats(1e-6, 1e6), st.floats(1.001, 1e9), st.booleans())
def test_an_axis_has_a_few_distinct_ticks_within_it(low, ratio, log):
    places, labels = zip(*Axis(low, low * ratio, 0, 100, log).ticks, strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= 6
    assert 0 <= min(places) < max(places) <= 100


@pytest.mark.parametrize("skewed", [False, True])
def test_contours_enclose_their_shares_and_the_line_is_the_least_squares_one(skewed):
    rng = np.random.default_rng(0)
    observed = rng.normal(size=5000)
    predicted = 0.6 * observed + 0.5 * rng.normal(size=5000)
    values = np.exp([observed, predicted]) if skewed else np.array([observed, predicted])
    own = Agreement.of(*values)
    assert own.axis.log == skewed
    for share, rings in zip(agreement.SHARES, own.contours, strict=True):
        inside = sum(Path(ring).contains_points(own.axis.place(values).T) for ring in rings) % 2
        assert inside.mean() == pytest.approx(share, abs=0.04)
    slope = (own.line[1] - own.line[0]) / agreement.SIDE
    assert slope == pytest.approx(np.polyfit(observed, predicted, 1)[0])


@pytest.mark.parametrize("values", [[3.0], [0.0, 0.0]])
def test_one_value_can_be_drawn(values):
    assert np.isfinite(Agreement.of(np.array(values), np.array(values)).line).all()


def test_thinning_the_dots_keeps_the_worst_errors():
    errors = np.random.default_rng(0).normal(size=22_000)
    chosen = agreement.shown(np.zeros(22_000), errors)
    assert len(chosen) <= agreement.MOST_DOTS
    assert set(np.argsort(-np.abs(errors))[:20]) <= set(chosen)


def test_a_map_too_high_in_the_north_is_red_at_the_top():
    predictions = np.zeros(22_000, PREDICTION)
    predictions["x"], predictions["y"] = np.random.default_rng(0).uniform(0, 1000, (2, 22_000))
    predictions["mean"] = np.where(predictions["y"] > 500, 1, -1)
    paths = dict(ErrorMap.of(predictions, Grid("EPSG:32633", 0, 1000, 10, 10, 100, 100)).paths)
    red = [float(dot.split()[1]) for dot in paths[RAMPS["diverging"].split()[-1]].split("h0")[:-1]]
    assert len(red) == 48 * 24
    assert max(red) < 500


def test_calibration_exposes_intervals_that_hold_only_on_average():
    predictions = np.zeros(3000, PREDICTION)
    predictions["observed"] = np.random.default_rng(0).normal(size=3000)
    predictions["q95"] = np.tile([1.15, 2.0, 4.0], 1000)
    predictions["q05"] = -predictions["q95"]
    score = {"interval_coverage": 0.9, "quantile_coverage": {"q97p5": 0.975}}
    overall, narrow, _, wide, quantile = bars.calibration(score, 3000, predictions).bars
    assert overall.value == quantile.value == pytest.approx(0)
    assert narrow.value < narrow.band[0]
    assert wide.value > wide.band[1]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"explained_variance": 0.02}, ["no better than the mean", "flatter"]),
        ({"explained_variance": 0.5}, ["flatter"]),
        ({"interval_coverage": 0.7}, ["fewer than 90%"]),
        ({"interval_coverage": 0.85}, []),  # chance, with 60 samples
    ],
)
def test_cautions_follow_the_spatial_scores(folder, changes, words):
    contents = Contents.read(Folder(str(folder)))
    metrics = copy.deepcopy(contents.metrics)
    for score in metrics["scores"]:
        score |= {"explained_variance": 0.8, "interval_coverage": 0.9}
        score |= changes if score["design"] == "knndm" else {}
    found = [
        own for own in cautions(replace(contents, metrics=metrics)) if "applicability" not in own
    ]
    assert len(found) == len(words)
    assert all(word in sentence for word, sentence in zip(words, found, strict=True))
