"""The [scales] table: the analysis of which terrain scales explain each property."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cloudmap.job.section import Section, as_list


class ScalesSection(Section):
    properties: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        (), description="Those to analyse. Default: all."
    )
    model: Literal["forest", "gp"] = Field(
        "forest", description="Breiman's forest, or the Gaussian process of [model]."
    )
    protocol: Literal["quick", "paper"] = Field(
        "quick",
        description="One fit that leaves out each site in turn, or repeated cross-validation with "
        "grid tuning, as in Rentschler et al. (2022).",
    )
    folds: int = Field(10, ge=2, le=100, description="Of the paper's protocol.")
    repeats: int = Field(10, ge=1, le=100, description="Of the paper's protocol.")
    trees: int | None = Field(
        None,
        ge=50,
        le=10_000,
        description="Default: 500, and in the quick protocol fewer for many samples.",
    )
    covariates: Literal["pyramid", "all"] = Field(
        "pyramid", description='With "all", every model also has the other covariates, and x and y.'
    )
    span: float = Field(0.75, gt=0, le=1, description="The share of levels in each loess window.")
    seed: int = Field(0, ge=0, lt=2**31, description="Of the bags and folds.")

    @model_validator(mode="after")
    def _folds_need_protocol(self) -> Self:
        if self.protocol == "quick" and (self.folds, self.repeats) != (10, 10):
            raise ValueError(
                'folds and repeats belong to protocol = "paper". Set it, or remove them.'
            )
        return self
