"""Write a job's covariates as COGs, for use elsewhere."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer
from cloudmap.covariates.engine import Engine
from cloudmap.errors import InputError
from cloudmap.grid import Tiling, Window
from cloudmap.job.job import file_name
from cloudmap.pipeline.plan import Plan
from cloudmap.store.cog import Band, is_ours, write_cog
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder


def check_export(plan: Plan, folder: Folder) -> None:
    """Refuse to replace an input, or any file that an earlier export did not write."""
    inputs = {Folder.at(file.address).url for file in plan.files}
    for name in sorted({_name(layer) for layer in plan.stack.layers} & folder.names()):
        if Folder.at(folder.path(name)).url in inputs or not is_ours(folder, name):
            raise InputError(
                f"{folder.path(name)} is an input, or was not written by cloudmap, and is not replaced. "
                "Export to another folder."
            )


def _name(layer: Layer) -> str:
    return f"{file_name(layer.name)}.tif"


def export_covariates(plan: Plan, folder: Folder, engine: Engine) -> None:
    """One ``<layer>.tif`` for each layer."""
    area = plan.area_cube
    layers = [
        (covariate, layer) for covariate in plan.stack.covariates for layer in covariate.layers
    ]
    engine.map("export", partial(_export, folder, plan.workspace.tiling, area), layers)


def _export(
    folder: Folder, tiling: Tiling, area: Cube | None, task: tuple[Covariate, Layer]
) -> None:
    covariate, layer = task

    def blocks() -> Iterator[tuple[Window, NDArray]]:
        for tile in tiling.tiles():
            values = covariate.read(tile, [layer.name])[0]
            yield (
                tile,
                values if area is None else np.where(area.read(tile)[0] == 1, values, np.nan),
            )

    band = Band(layer.name, layer.unit, layer.categorical)
    write_cog(folder, _name(layer), tiling.grid, band, blocks())
