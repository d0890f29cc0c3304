"""The [model] table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cloudmap.job.section import Location, Section
from cloudmap.models.forest.settings import ForestSettings, Splits
from cloudmap.models.learner import Kind, Learner
from cloudmap.models.process.settings import MOST_INDUCING, KernelForm, ProcessSettings
from cloudmap.models.transforms import TransformName


class ModelSection(Section):
    kind: Kind = Field(
        "gp", description="The Gaussian process, the quantile forest, or both stacked."
    )
    kernel: KernelForm = Field(
        "per-covariate",
        description="A length scale for each covariate, one for all, or the sum of two such kernels.",
    )
    nu: float | None = Field(
        None,
        ge=0.25,
        le=20,
        description="The Matérn smoothness; 0.5, 1.5 and 2.5 are fastest. Default: chosen.",
    )
    inducing: int | None = Field(
        None, ge=1, le=MOST_INDUCING, description="Inducing points. Default: the model chooses."
    )
    latent: bool = Field(False, description="Also map the process's sd without measurement noise.")
    trees: int = Field(ForestSettings.trees, ge=1, le=10_000, description="Of the forest.")
    mtry: int | None = Field(
        None,
        ge=1,
        description="Covariates that the forest tries at a split. Default: half, or a third for best splits.",
    )
    node_size: int = Field(
        ForestSettings.node_size, ge=1, description="The forest splits only larger nodes."
    )
    splits: Splits = Field(
        ForestSettings.splits,
        description="The forest tries one random cut of a covariate, or the best.",
    )
    oblique: bool = Field(
        ForestSettings.oblique,
        description="The forest also cuts the coordinates along slanted axes.",
    )
    tune: bool = Field(False, description="Choose mtry and node_size by out-of-bag error.")
    selection: Literal["none", "annealing"] = Field(
        "none", description="Select covariates by simulated annealing, in each fold."
    )
    searches: int = Field(
        5, ge=2, le=100, description="Annealing searches for each fit, which vote."
    )
    scales: Literal["all", "per-target"] = Field(
        "all", description="Give each property and depth its own octaves, chosen in each fold."
    )
    stored: Location | None = Field(
        None,
        description="An output or run whose models predict here, in place of [samples] and a fit.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Of every random choice in a fit.")

    @model_validator(mode="after")
    def _latent_needs_process(self) -> Self:
        if self.latent and self.kind != "gp":
            raise ValueError('only kind = "gp" has a latent sd. Remove latent, or change the kind.')
        return self

    def learner(self, transform: TransformName) -> Learner:
        process = ProcessSettings(
            nu=self.nu,
            kernel=self.kernel,
            n_inducing=self.inducing,
            transform=transform,
            seed=self.seed,
        )
        forest = ForestSettings(
            self.trees, self.mtry, self.node_size, self.splits, self.oblique, self.tune, self.seed
        )
        return Learner(self.kind, process, forest)
