"""Maps of soil properties with honest uncertainty, from soil samples and raster covariates."""

import importlib
import sys
import types
from typing import Any

__version__ = "0.1.0"

# Each public name and its home. They load on first use, so that commands and workers start fast.
_PUBLIC = {
    "Job": "cloudmap.job.job:Job",
    "check": "cloudmap.pipeline.check:check",
    "covariates": "cloudmap.pipeline.plan:covariates",
    "run": "cloudmap.pipeline.run:run",
    "status": "cloudmap.pipeline.status:status",
    "clean": "cloudmap.pipeline.clean:clean",
    "open": "cloudmap.pipeline.published:open_maps",
    "plot": "cloudmap.report.notebook:plot",
    "plot_validation": "cloudmap.report.notebook:plot_validation",
    "scales": "cloudmap.pipeline.scales.analysis:scales",
    "design": "cloudmap.pipeline.design.sites:design",
    "GaussianProcess": "cloudmap.models.process.estimator:GaussianProcess",
    "QuantileForest": "cloudmap.models.forest.estimator:QuantileForest",
    "terrain_attributes": "cloudmap.covariates.arrays.terrain:terrain_attributes",
    "terrain_attribute": "cloudmap.covariates.arrays.terrain:terrain_attribute",
    "gaussian_pyramid": "cloudmap.covariates.arrays.terrain:gaussian_pyramid",
    "slope": "cloudmap.covariates.arrays.terrain:slope",
    "aspect": "cloudmap.covariates.arrays.terrain:aspect",
    "fill_depressions": "cloudmap.covariates.arrays.terrain:fill_depressions",
    "flow_accumulation": "cloudmap.covariates.arrays.terrain:flow_accumulation",
    "wetness_index": "cloudmap.covariates.arrays.terrain:wetness_index",
    "stack": "cloudmap.job.arrays:stack",
    "rasterize": "cloudmap.covariates.arrays.cells:rasterize",
    "coordinates": "cloudmap.covariates.arrays.cells:coordinates",
    "fill_gaps": "cloudmap.covariates.arrays.cells:fill_gaps",
    "reclassify": "cloudmap.covariates.arrays.cells:reclassify",
    "decode": "cloudmap.covariates.arrays.coding:decode",
    "ndvi": "cloudmap.covariates.arrays.series:ndvi",
    "evi": "cloudmap.covariates.arrays.series:evi",
    "mask_quality": "cloudmap.covariates.arrays.series:mask_quality",
    "harmonics": "cloudmap.covariates.arrays.series:harmonics",
    "principal_components": "cloudmap.covariates.arrays.series:principal_components",
    "monthly_normals": "cloudmap.covariates.arrays.climate:monthly_normals",
    "bioclim": "cloudmap.covariates.arrays.climate:bioclim",
    "CloudmapError": "cloudmap.errors:CloudmapError",
    "InputError": "cloudmap.errors:InputError",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'cloudmap' has no attribute {name!r}")
    module, _, attribute = _PUBLIC[name].partition(":")
    found = getattr(importlib.import_module(module), attribute)
    if hidden := sys.modules.get(f"{__name__}.{name}"):
        # "import cloudmap.covariates.gaps as gaps" looks for the module on this function.
        found.__dict__ = vars(hidden)
    return found


def __dir__() -> list[str]:
    return __all__


class _Package(types.ModuleType):
    """Keeps the functions ``covariates`` and ``scales`` from being replaced by their subpackages."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (name in _PUBLIC and isinstance(value, types.ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
