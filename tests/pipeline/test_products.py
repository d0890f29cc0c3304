from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cloudmap
from cloudmap.errors import InputError
from cloudmap.pipeline.plan import make_plan
from cloudmap.pipeline.targets import plan_products
from tests.jobs import load, maps


def edit(job_file, **columns):
    table = pd.read_csv(job_file.parent / "samples.csv").assign(**columns)
    table.to_csv(job_file.parent / "samples.csv", index=False)
    return table


def noise(scale, seed=0):
    """The same in a profile's three horizons."""
    return np.repeat(np.random.default_rng(seed).normal(0, scale, 60), 3)


TEXTURE = {"sand": {}, "Silt": {}, "clay": {"thresholds": 20}}


@pytest.mark.parametrize("total", [100, 1000])
def test_sand_silt_and_clay_are_mapped_as_one_whole(run, job_file, total):
    sand = lambda t: (12 * (8.2 - t.ph)).clip(0, 60).round()  # noqa: E731
    edit(
        job_file,
        sand=sand,
        clay=lambda t: (t.soc - 8).clip(0, 35),
        silt=lambda t: 100 - t.sand - t.clay + noise(1),
    )
    edit(
        job_file,
        **{part: lambda t, part=part: t[part] * total / 100 for part in ("sand", "silt", "clay")},
    )
    done = run(job_file, properties=TEXTURE)
    found = maps(done)
    assert_allclose(sum(found[f"{part}_0-15cm_mean"] for part in TEXTURE), total, rtol=1e-5)
    assert all(found[f"{part}_0-15cm_q05"].min() >= 0 for part in TEXTURE)
    held = pd.read_csv(Path(done, "cv.csv"))
    assert_allclose(held.groupby("site")[["observed", "mean"]].sum(), total)
    assert next(s for s in done.scores if s["property"] == "sand")["explained_variance"] > 0.5


def test_the_errors_of_parts_reach_their_log_ratios(job_file):
    edit(job_file, sand=50, silt=30, clay=20)
    job = load(
        job_file,
        properties=TEXTURE | {"sand": {"error": 5}},
        samples__depth_method="weighted",
        samples__depths=[[0, 5]],
    )
    (product,) = plan_products(job, make_plan(job).survey)
    errors = [target.observations.kept()["error"][0] for target in product.targets]
    assert errors == pytest.approx([0.1 / 2**0.5, 0.1 / 6**0.5])


def test_a_composition_without_samples_says_why_they_went(job_file):
    edit(job_file, sand=50, silt=30, clay=20)
    with pytest.raises(InputError, match="leaves 0 sites for sand"):
        cloudmap.check(load(job_file, properties=TEXTURE, samples__depths=[[200, 300]]))


def test_parts_that_are_no_whole_are_refused_unless_mapped_apart(job_file):
    edit(job_file, sand=20, silt=20, clay=20)
    with pytest.raises(InputError, match="usually sum to 60"):
        cloudmap.check(load(job_file, properties=TEXTURE))
    assert cloudmap.check(load(job_file, properties=TEXTURE, compositions={})).maps == 19


def test_a_derived_map_respects_correlated_errors(run, job_file):
    edit(job_file, ph=lambda t: t.ph + noise(0.4), salt=lambda t: t.ph - 0.6 + noise(0.05, seed=1))
    plain = {"transform": "none"}
    done = run(
        job_file,
        properties={"ph": plain, "salt": plain},
        derived={"gap": {"expression": "ph - salt"}},
    )
    found = {name.replace("_0-15cm", ""): values for name, values in maps(done).items()}
    assert_allclose(found["gap_mean"], found["ph_mean"] - found["salt_mean"], atol=0.02)
    assert found["gap_sd"].mean() < 0.4 * np.hypot(found["ph_sd"], found["salt_sd"]).mean()
    assert next(s for s in done.scores if s["property"] == "gap")["interval_coverage"] > 0.8


def test_a_ratio_is_mapped_though_its_divisor_may_be_near_zero(run, job_file):
    edit(job_file, n=np.abs(noise(1)) + 0.1)
    done = run(
        job_file,
        properties={"soc": {}, "n": {"transform": "none"}},
        derived={"cn": {"expression": "soc / n"}},
    )
    assert np.isfinite(maps(done)["cn_0-15cm_mean"]).all()
    assert done.scores[-1]["rmse"] > 0


def test_a_part_cannot_have_narrower_bounds_than_its_whole(job_file):
    edit(job_file, sand=50, silt=30, clay=20)
    with pytest.raises(InputError, match=r"clay\.bounds cannot be narrower"):
        cloudmap.check(load(job_file, properties=TEXTURE | {"clay": {"bounds": [0, 40]}}))


def test_thresholds_quantiles_latent_sd_and_bounds(run, job_file):
    edit(job_file, ph=lambda t: t.ph.clip(5.5, 7))
    ph = {"bounds": [5.5, 7], "thresholds": [6.2]}
    found = maps(
        run(job_file, properties={"ph": ph}, maps__quantiles=[0.025, 0.8], model__latent=True)
    )
    found = {name.removeprefix("ph_0-15cm_"): values for name, values in found.items()}
    assert set(found) == {"mean", "sd", "q02p5", "q80", "above6p2", "latent_sd", "applicable"}
    assert all(
        found[name].min() >= 5.5 and found[name].max() <= 7 for name in ("mean", "q02p5", "q80")
    )
    assert np.mean((found["above6p2"] > 0.2) == (found["q80"] > 6.2)) > 0.999
    assert np.mean(found["latent_sd"] < found["sd"]) > 0.99


def test_a_class_without_samples_is_not_applicable(run, job_file):
    import rasterio

    table = edit(job_file)
    table[table.x > 500_600].to_csv(job_file.parent / "samples.csv", index=False)
    with rasterio.open(job_file.parent / "geology.tif", "r+") as raster:
        raster.write(np.full((70, 10), 8, np.uint8), 1, window=((0, 70), (0, 10)))
    applicable = maps(run(job_file))["ph_0-15cm_applicable"]
    assert applicable[:, :10].max() == 0
    assert applicable[:, 20:].mean() > 0.7


def test_every_design_keeps_sites_whole_and_no_fit_sees_the_hold_out(run, job_file):
    twins = (
        lambda t: t.x.where(t.profile != "P002", t.x[0]),
        lambda t: t.y.where(t.profile != "P002", t.y[0]),
    )
    edit(
        job_file,
        x=twins[0],
        y=twins[1],
        set=np.repeat(np.arange(60) // 50, 3),
        own=np.repeat(np.arange(60) % 4, 3),
    )
    validation = {
        "designs": ["random", "knndm", "blocks"],
        "column": "own",
        "folds": 3,
        "repeats": 2,
        "holdout": {"set": 1},
    }
    settings = {
        "properties": {"ph": {}},
        **{f"validation__{key}": value for key, value in validation.items()},
    }
    done = run(job_file, **settings)
    held = pd.read_csv(Path(done, "cv.csv"))
    assert held.groupby("design").size().to_dict() == {
        "blocks": 100,
        "column": 50,
        "holdout": 10,
        "knndm": 50,
        "random": 100,
    }
    assert held.groupby(["design", "repeat", "x", "y"]).fold.nunique().max() == 1
    edit(job_file, ph=lambda t: t.ph + t.set)
    assert_allclose(maps(run(job_file, **settings))["ph_0-15cm_mean"], maps(done)["ph_0-15cm_mean"])


def test_known_errors_reach_the_model_and_exact_values_are_scored_apart(run, job_file):
    rough = np.repeat(np.arange(60) % 2, 3)
    edit(job_file, ph=lambda t: t.ph + rough * noise(3.0), sd=np.where(rough, 3.0, np.nan))
    told, untold = (run(job_file, properties={"ph": own}) for own in ({"error": "sd"}, {}))
    held = pd.read_csv(Path(untold, "cv.csv")).sort_values("site")[::2]
    assert told.scores[0]["measured_only"]["n"] == 30
    assert told.scores[0]["measured_only"]["rmse"] < np.sqrt(
        np.mean((held["mean"] - held.observed) ** 2)
    )


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"kind": "forest", "trees": 50, "tune": True},
        {"kind": "ensemble", "trees": 50},
        {"selection": "annealing"},
        {"scales": "per-target"},
    ],
    ids=str,
)
def test_real_values_show_skill_and_shuffled_ones_none(run, job_file, model):
    shuffled = {
        f"s{seed}": lambda t, seed=seed: np.repeat(
            np.random.default_rng(seed).permutation(t.ph[::3]), 3
        )
        for seed in range(3)
    }
    edit(job_file, **shuffled)
    scores = run(job_file, properties=dict.fromkeys(["ph", *shuffled], {}), model=model).scores  # noqa: RUF024
    assert scores[0]["explained_variance"] > 0.6
    assert np.mean([score["explained_variance"] for score in scores[1:]]) < 0.03
