"""Project the memory, storage and time that a plan will take."""

from collections.abc import Sequence
from dataclasses import dataclass

from cloudmap.covariates.terrain.settings import BYTES_PER_WHOLE_CELL, WHOLE
from cloudmap.job.terrain import TerrainSection
from cloudmap.pipeline.cells import INPUT_BYTES
from cloudmap.pipeline.inputs import find_all
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.predict import OUTPUT_BYTES
from cloudmap.pipeline.products import Product
from cloudmap.series.harmonics import Harmonics
from cloudmap.sources import gdal
from cloudmap.store import recent
from cloudmap.store.overlap import LANES

# Rough costs on one core, fitted to the runs in docs/performance.md.
WORKER_BYTES = 300 << 20
LIGHT_BYTES = 120
"""For each cell of a tile that is read or analysed as terrain."""
FETCHED_BYTES = 200
"""For each cell of a tile, the chunks that are on their way from object storage."""
START_SECONDS = 2.5
LAYER_SECONDS = 3e-8
"""To make, store or publish one cell of one layer."""
FIT_SECONDS = 8e-5
"""Times the number of samples to the power 1.3."""
CELL_SECONDS, FLOPS = 2e-6, 2e11


@dataclass(frozen=True)
class Costs:
    """Memory is that of one worker. It and storage are in bytes, before compression."""

    maps: int
    memory: int
    storage: int
    seconds: float


def project_costs(plan: Plan, products: Sequence[Product]) -> Costs:
    tiles = [tile.size for tile in plan.workspace.tiling.tiles()]
    maps = sum(len(output.statistics.names) for product in products for output in product.outputs)
    stored = sum(
        len(cube.names) * sum(t.size for t in cube.tiling.tiles())
        for own in plan.stack.covariates
        for cube in own.cubes
    )
    # Each map is in the cache, the Zarr, and a COG with overviews.
    written = stored + (3 + 1 / 3) * maps * sum(tiles)
    work = written * LAYER_SECONDS + _model_seconds(plan, products, sum(tiles))
    seconds = START_SECONDS + work / plan.job.cluster.size
    return Costs(maps, _memory(plan, max(tiles), maps), round(4 * written), seconds)


def _bases(plan: Plan, samples: int) -> tuple[int, int]:
    """The sizes of a process's bases for the mean and for the variance."""
    # Imported here, since they load numba, which a run's client need not.
    from cloudmap.models.process.conditioning import EXACT_MEAN, VARIANCE_BASIS
    from cloudmap.models.process.many import MEAN_BASIS

    if size := plan.job.model.inducing:
        return min(samples, size), min(samples, size)
    return samples if samples <= EXACT_MEAN else MEAN_BASIS, min(samples, VARIANCE_BASIS)


def _model_seconds(plan: Plan, products: Sequence[Product], cells: int) -> float:
    validation, columns = plan.job.validation, len(plan.stack.columns)
    fits = 1 + validation.folds * validation.repeats * len(validation.chosen)
    seconds = 0.0
    for target in dict.fromkeys(target for product in products for target in product.targets):
        n = len(target.observations.kept())
        mean, variance = _bases(plan, n)
        seconds += fits * FIT_SECONDS * n**1.3
        seconds += cells * (CELL_SECONDS + (variance**2 + mean * (2 * columns + 200)) / FLOPS)
    return seconds


def _memory(plan: Plan, cells: int, maps: int) -> int:
    predicting = min(4 * cells * len(plan.stack.layers), INPUT_BYTES) + min(
        4 * cells * maps, OUTPUT_BYTES
    )
    n = max((len(own.kept()) for own in plan.survey.observations), default=0) if plan.survey else 0
    fitting = 8 * (2 * n * _bases(plan, n)[0] + 6 * n * len(plan.stack.columns))
    distant = not plan.output.is_local or any(file.is_remote for file in plan.files)
    light = LIGHT_BYTES * (LANES if distant else 1)
    deriving = cells * max(
        [light, *(own.bytes_per_cell for own in find_all(Harmonics, plan.stack))]
    )
    for section, own in zip(plan.job.covariates.values(), plan.stack.covariates, strict=True):
        if isinstance(section, TerrainSection) and set(WHOLE) & set(section.attributes):
            deriving = max(deriving, BYTES_PER_WHOLE_CELL * own.cubes[0].grid.window.size)
    fetching = 0 if plan.output.is_local else recent.MOST_BYTES + FETCHED_BYTES * cells
    caches = gdal.CACHE_BYTES + fetching
    return WORKER_BYTES + caches + max(predicting, fitting, deriving)
