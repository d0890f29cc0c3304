"""Covariates of one layer: numeric and categorical."""

from typing import Literal

from pydantic import Field

from cloudmap.covariates.covariate import Covariate, Layer
from cloudmap.covariates.mosaic import Mosaic
from cloudmap.job.source import CovariateSection, Planning, Source


class Numeric(Source, CovariateSection):
    kind: Literal["numeric"] = "numeric"
    unit: str = Field("", description="The unit of the scaled values.")

    def plan(self, name: str, planning: Planning) -> Covariate:
        workspace = planning.workspace
        return Mosaic.plan(
            Layer(name, name, unit=self.unit), self.assets(workspace.grid), workspace
        )


class Categorical(Source, CovariateSection):
    kind: Literal["categorical"]

    def plan(self, name: str, planning: Planning) -> Covariate:
        workspace = planning.workspace
        return Mosaic.plan(
            Layer(name, name, categorical=True), self.assets(workspace.grid), workspace
        )
