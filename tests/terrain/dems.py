"""Small DEMs for tests, and a terrain covariate derived from any of them."""

import numpy as np
import rasterio
from scipy import ndimage

from cloudmap.covariates.covariate import Workspace
from cloudmap.covariates.terrain.covariate import Terrain
from cloudmap.covariates.terrain.settings import TerrainSettings
from cloudmap.grid import Grid, Tiling
from cloudmap.sources.asset import Coding
from cloudmap.sources.header import read_headers
from cloudmap.store.folder import Folder


def hills(shape, seed=0, relief=200.0):
    """Rough land with pits at every scale."""
    random = np.random.default_rng(seed)
    waves = [ndimage.gaussian_filter(random.normal(size=shape), s) * s**2 for s in (0.7, 2, 6)]
    return (300 + relief * sum(waves) / 10).astype(np.float32)


def meander(crossings=50, width=48):
    """A valley between walls that crosses the middle column, and so a seam there, at every bend."""
    z = np.full((2 * crossings + 1, width), 900, np.float32)
    path = []
    for bend in range(crossings):
        cols = list(range(2, width - 2))[:: -1 if bend % 2 else 1]
        path += [(2 * bend + 1, col) for col in cols] + [(2 * bend + 2, cols[-1])]
    z[tuple(np.transpose(path))] = np.linspace(800, 100, len(path))
    return z, path


def grid_of(z, dx=10.0, dy=None):
    return Grid("EPSG:32633", 500_000.0, 5_000_000.0, dx, dy or dx, *z.shape)


def cells(z, dx=10.0, dy=None):
    return np.tile([dx, dy or dx], (len(z), 1))


def bordered(z):
    return np.pad(np.asarray(z, np.float32), 1, constant_values=np.nan)


def write(path, z, grid=None):
    grid = grid or grid_of(z)
    place = {"crs": grid.crs, "transform": grid.transform, "height": len(z), "width": z.shape[1]}
    with rasterio.open(path, "w", "GTiff", count=1, dtype="float32", nodata=-9999, **place) as file:
        file.write(np.nan_to_num(z, nan=-9999).astype(np.float32), 1)
    return path


class Counting:
    """An engine that runs tasks in turn, counts them, and fails once ``limit`` have run."""

    def __init__(self, limit=None):
        self.limit, self.tasks = limit, 0

    def map(self, label, task, items):
        results = []
        for item in items:
            if self.tasks == self.limit:
                raise ConnectionError("the cluster has gone")
            self.tasks += 1
            results.append(task(item))
        return results


def plan(path, tiling, cache, variogram_range=None, **settings):
    tiling = Tiling(tiling, 1024) if isinstance(tiling, Grid) else tiling
    assets = [header.asset(tiling.grid, None, Coding()) for header in read_headers([str(path)])]
    workspace = Workspace(tiling, Folder(str(cache)))
    return Terrain.plan("dem", assets, workspace, TerrainSettings(**settings), variogram_range)


def layers(terrain, window, engine=None):
    """Every layer by its name, less the covariate's."""
    terrain.ingest(engine or Counting())
    terrain.derive(engine or Counting())
    names = [layer.name for layer in terrain.layers]
    return dict(zip([name[4:] for name in names], terrain.read(window, names), strict=True))


def derive(folder, z, grid=None, **settings):
    grid = grid or grid_of(z)
    folder.mkdir(exist_ok=True)
    terrain = plan(write(folder / "dem.tif", z, grid), grid, folder, **{"octaves": 0, **settings})
    return layers(terrain, grid.window)
