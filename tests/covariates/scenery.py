"""Write small scenes, and derive a covariate from its table in the job file."""

import numpy as np
import rasterio
from pydantic import TypeAdapter

from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.engine import Threads
from cloudmap.grid import Grid, Tiling
from cloudmap.job.covariates import AnyCovariate
from cloudmap.job.source import Planning
from cloudmap.store.folder import Folder

GRID = Grid("EPSG:32632", 500_000, 5_600_000, 20, 20, 24, 30)
SECTIONS = TypeAdapter(AnyCovariate)


def write(path, values, grid=GRID, descriptions=None, scales=None, **profile):
    values = np.asarray(values).reshape(-1, grid.height, grid.width)
    path.parent.mkdir(parents=True, exist_ok=True)
    shape = {"count": len(values), "height": grid.height, "width": grid.width}
    place = {"crs": grid.crs, "transform": grid.transform}
    with rasterio.open(path, "w", "GTiff", dtype=values.dtype, **shape, **place, **profile) as file:
        file.write(values)
        if descriptions is not None:
            file.descriptions = [str(text) for text in descriptions]
        if scales:
            file.scales = scales
    return str(path)


def grid_of(path):
    with rasterio.open(path) as file:
        t = file.transform
        return Grid(file.crs.to_wkt(), t.c, t.f, t.a, -t.e, *file.shape)


class Counting(Threads):
    def __init__(self):
        self.labels = []

    def map(self, label, task, items):
        self.labels += [label] * len(items)
        return super().map(label, task, items)


def plan(table, folder, grid=GRID, tile=64, name="c"):
    workspace = Workspace(Tiling(grid, tile), Folder(str(folder / "cache")))
    return SECTIONS.validate_python(table).plan(name, Planning(workspace, lambda: None))


def layers(covariate, grid=GRID, engine=None):
    """Every layer, by its attribute."""
    engine = engine or Threads()
    covariate.ingest(engine)
    covariate.derive(engine)
    values = covariate.read(grid.window, [layer.name for layer in covariate.layers])
    return {layer.attribute: own for layer, own in zip(covariate.layers, values, strict=True)}


def derive(table, folder, grid=GRID, tile=64):
    return layers(plan(table, folder, grid, tile), grid)


def assert_same(first, second):
    assert list(first) == list(second)
    for name in first:
        assert np.isfinite(first[name]).any(), name
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)
