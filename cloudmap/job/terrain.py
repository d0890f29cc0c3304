"""Covariates derived from an elevation model."""

from typing import Literal

from cloudmap.covariates.covariate import Covariate
from cloudmap.covariates.terrain.covariate import Terrain, TerrainSettings
from cloudmap.job.source import CovariateSection, Planning, Source


class TerrainSection(Source, CovariateSection):
    kind: Literal["terrain"]

    def plan(self, name: str, planning: Planning) -> Covariate:
        workspace = planning.workspace
        return Terrain.plan(name, self.assets(workspace.grid), workspace, TerrainSettings())
