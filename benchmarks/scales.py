"""The 920 models of Rentschler et al. (2022), on a synthetic landscape with 130 sites.

    python -m benchmarks.scales quick     the whole command by default, from a cold cache
    python -m benchmarks.scales paper     a sample of the protocol's fits, against ranger (R)
    python -m benchmarks.scales curves    the default's curves against the protocol's

A job file as a second argument takes the landscape's place, in quick and curves.

The DEM has 2,100 × 2,100 cells, which is about the least that holds 11 octaves. The protocol is
276,000 forests: 920 models × 100 folds × 3 values of mtry. Its sample is one fold of each of the 45
models of one property and depth, at each mtry, on one core.
"""

import io
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np

import cloudmap
from cloudmap.covariates.engine import Threads
from cloudmap.demo.files import geotiff
from cloudmap.demo.landscape import Landscape
from cloudmap.demo.study import INCREMENTS, LAB, soil_at
from cloudmap.models.forest.fit import fit_forest
from cloudmap.models.forest.settings import ForestSettings
from cloudmap.pipeline.fit import training_table
from cloudmap.pipeline.plan import make_plan
from cloudmap.pipeline.products import Target
from cloudmap.pipeline.sample import sample
from cloudmap.scales.levels import DIRECTIONS, Levels
from cloudmap.scales.protocol import Protocol, mtry_grid
from cloudmap.scales.relevance import Curve, relevant_range
from cloudmap.store.tables import to_csv

SIDE, SITES, TRAINED = 2100, 130, 117
JOB = f"""
output = "out"
grid.like = "dem.tif"
covariates.dem = {{ kind = "terrain", source = "dem.tif", octaves = 11 }}
properties = {{ soc = {{}}, ph = {{}}, silt = {{}}, clay = {{}} }}
[samples]
path = "samples.csv"
crs = "EPSG:32633"
x = "x"
y = "y"
top = "top"
bottom = "bottom"
depths = {[list(depth) for depth in INCREMENTS]}
depth_method = "weighted"
"""
RANGER = f"""
a <- matrix(as.integer(commandArgs(TRUE)), 3); d <- as.matrix(read.table("stdin"))
t <- 1:{TRAINED}; errors <- c(); invisible(loadNamespace("ranger"))
seconds <- system.time(for (i in 1:ncol(a)) {{
  x <- d[, 2 + a[1, i]:a[2, i]]
  f <- ranger::ranger(x = x[t, ], y = d[t, 1], num.trees = 500, mtry = a[3, i], min.node.size = 5,
                      oob.error = FALSE, num.threads = 1)
  errors <- c(errors, predict(f, x[-t, ], num.threads = 1)$predictions - d[-t, 1])
}})[["elapsed"]]
cat(seconds, sqrt(mean(errors^2)))
"""


def write_job(folder):
    land, rng = Landscape.generate(SIDE, SIDE), np.random.default_rng(0)
    rows, cols = rng.integers(SIDE, size=(2, SITES)).repeat(len(INCREMENTS), axis=1)
    depths = np.tile(INCREMENTS, (SITES, 1))
    soil = soil_at(land, rows, cols, depths.mean(axis=1), rng)
    table = np.column_stack([land.grid.x(cols), land.grid.y(rows), depths, soil]).tolist()
    (folder / "samples.csv").write_bytes(to_csv(["x", "y", "top", "bottom", *LAB], table))
    (folder / "dem.tif").write_bytes(geotiff(land.grid, land.elevation))
    (folder / "job.toml").write_text(JOB)
    return folder / "job.toml"


def tables(path):
    """Each property's table at each depth."""
    plan, engine = make_plan(cloudmap.Job.load(path)), Threads()
    for covariate in plan.stack.covariates:
        covariate.ingest(engine)
        covariate.derive(engine)
    sampled = sample(plan, engine)
    return {
        own.label(): training_table(plan, sampled, Target(own))
        for own in sampled.survey.observations
    }


def quick(path):
    start = perf_counter()
    analysis = cloudmap.scales(path, progress=False)
    models, seconds = len(Path(analysis.csv).read_text().splitlines()) - 1, perf_counter() - start
    terrain = sum(analysis.stages[stage]["seconds"] for stage in ("ingest", "derive", "sample"))
    print("| Models | Terrain, s | Models and variograms, s | In all, s |\n|---|---|---|---|")
    print(
        f"| {models} | {terrain:.0f} | {analysis.stages['scales']['seconds']:.0f} | {seconds:.0f} |"
    )


def paper(path):
    table = tables(path)["ph at 0-10cm"]
    levels = Levels.of(table.columns)
    models = [*levels.sequence("additive"), *levels.sequence("subtractive")[1:]]
    fits = [(columns, mtry) for columns in models for mtry in mtry_grid(len(columns))]
    training, breimans = (
        table.take(np.arange(TRAINED)),
        ForestSettings(splits="best", oblique=False),
    )
    fit_forest(training, breimans).predict_mean(table.X)  # loads the compiled code
    start = perf_counter()
    predicted = [
        fit_forest(training.select(columns), replace(breimans, mtry=mtry)).predict_mean(
            table.X[TRAINED:, columns]
        )
        for columns, mtry in fits
    ]
    ours = perf_counter() - start, np.sqrt(np.mean((predicted - table.y[TRAINED:]) ** 2))
    text = io.StringIO()
    np.savetxt(text, np.c_[table.y, table.X], "%.9g")
    spans = [str(number) for columns, mtry in fits for number in (columns[0], columns[-1], mtry)]
    theirs = np.array(
        subprocess.check_output(
            ["Rscript", "-e", RANGER, *spans], input=text.getvalue(), text=True
        ).split(),
        float,
    )
    print(
        f"| Forest | {len(fits)} fits, s | × ranger | RMSE | 276,000 fits, core hours |\n|---|---|---|---|---|"
    )
    for name, (seconds, rmse) in {"ranger": theirs, "cloudmap": ours}.items():
        hours = seconds / len(fits) * 276_000 / 3600
        print(f"| {name} | {seconds:.1f} | {theirs[0] / seconds:.1f} | {rmse:.3f} | {hours:.1f} |")


def curves(path, repeats=2, trees=100):
    """The protocol is cut to so many repeats and trees, and to whole octaves, to end in minutes."""
    every = list(tables(path).items())
    print(
        "| Property | Correlation | Mean gap | Largest gap | Standard error | Octaves | By protocol |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, table in every[:: len(every) // 3 + 1]:
        table = table.select(np.flatnonzero(Levels.of(table.columns).of_column % 1 == 0))
        levels = Levels.of(table.columns)
        both = [
            [
                Curve.of(table, [protocol.run(table.select(own)) for own in levels.sequence(d)])
                for d in DIRECTIONS
            ]
            for protocol in (Protocol(), Protocol(folds=10, repeats=repeats, trees=trees))
        ]
        cheap, thorough = (np.hstack([curve.explained for curve in own]) for own in both)
        gaps, ranges = (
            np.abs(cheap - thorough),
            [relevant_range(levels.octaves, *own) for own in both],
        )
        print(
            f"| {name} | {np.corrcoef(cheap, thorough)[0, 1]:.3f} | {gaps.mean():.3f} | {gaps.max():.3f} "
            f"| {np.mean([own.standard_error for own in both[1]]):.3f} | {ranges[0]} | {ranges[1]} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        job = Path(sys.argv[2]) if len(sys.argv) > 2 else write_job(Path(scratch))
        {"quick": quick, "paper": paper, "curves": curves}[
            sys.argv[1] if sys.argv[1:] else "quick"
        ](job)
