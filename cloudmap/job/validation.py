"""The [validation] table."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from cloudmap.job.samples import Filter
from cloudmap.job.section import Section, as_list

DesignName = Literal["random", "knndm", "blocks", "column"]


class ValidationSection(Section):
    designs: Annotated[tuple[DesignName, ...], BeforeValidator(as_list)] = Field(
        (), description='Default: "random" and "knndm", or only "column" if one is named.'
    )
    folds: int = Field(10, ge=2, le=1000, description="How many folds.")
    repeats: int = Field(
        1, ge=1, le=100, description="How often the random folds and the blocks are dealt."
    )
    column: str | None = Field(None, description="A column of your own folds.")
    block_size: FiniteFloat | None = Field(
        None, gt=0, description="A block's side in metres. Default: five blocks a fold."
    )
    holdout: Filter = Field(
        {}, description='Rows that no fit sees, such as { set = "test" }. They test the map itself.'
    )
    seed: int = Field(0, ge=0, description="Of the folds.")

    @model_validator(mode="after")
    def _has_column(self) -> Self:
        if "column" in self.designs and not self.column:
            raise ValueError('the design "column" needs column = "...". Name it.')
        return self

    @property
    def chosen(self) -> tuple[DesignName, ...]:
        if self.column:
            return tuple(dict.fromkeys(("column", *self.designs)))
        return tuple(dict.fromkeys(self.designs)) or ("random", "knndm")
