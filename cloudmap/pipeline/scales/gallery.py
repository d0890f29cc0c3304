"""Small pictures of some terrain attributes at some octaves."""

import math

import numpy as np

from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.scales.tasks import Thin
from cloudmap.pipeline.tasks import Results
from cloudmap.report.scales.page import Picture
from cloudmap.scales.levels import Levels

PIXELS = 320
OCTAVES = 4
SHOWN = ("elevation", "slope", "cos_aspect", "mean_curvature", "flow_accumulation", "twi")
"""Those of Rentschler et al. (2022, figure 2). A pyramid that has none of them shows its own."""


def gallery(plan: Plan, results: Results) -> list[Picture]:
    """From the job's first pyramid, at octaves spread evenly from its finest to its coarsest."""
    octaves = Levels.of(plan.stack.columns).of_column
    scaled = [own for own, o in zip(plan.stack.layers, octaves, strict=False) if o % 1 == 0]
    covariate = next(own for own in plan.stack.covariates if scaled[0] in own.layers)
    scaled = [own for own in scaled if own in covariate.layers]
    chosen = np.linspace(0, max(own.octave for own in scaled), OCTAVES).round()
    scaled = [own for own in scaled if own.octave in chosen]
    layers = [own for own in scaled if own.attribute in SHOWN] or scaled

    height, width = plan.workspace.grid.window.shape
    step, names = math.ceil(max(height, width) / PIXELS), tuple(own.name for own in layers)
    tasks = [Thin(covariate, names, tile, step) for tile in plan.workspace.tiling.tiles()]
    results.complete(tasks)
    values = np.full((len(names), -(-height // step), -(-width // step)), np.nan, np.float32)
    for task in tasks:
        found = results.address(task).get()["layers"]
        row, col = -(-task.tile.row // step), -(-task.tile.col // step)
        values[:, row : row + found.shape[1], col : col + found.shape[2]] = found
    return [
        Picture(own.attribute, own.unit, own.octave, image)
        for own, image in zip(layers, values, strict=True)
    ]
