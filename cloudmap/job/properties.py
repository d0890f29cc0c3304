"""The tables that say what is mapped: [properties.*] and [derived.*]."""

import math
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from cloudmap.job.formulas import PedotransferSection, RatingSection
from cloudmap.job.samples import as_depth
from cloudmap.job.section import Range, Section, as_list
from cloudmap.models.transforms import TransformName
from cloudmap.samples.layout import Depth, Variable
from cloudmap.samples.measurements import Measurand
from cloudmap.soil.expression import Expression
from cloudmap.soil.propagation import Formula


def _arithmetic(text: str) -> str:
    if not Expression(text).names:
        raise ValueError("the expression names nothing. Use at least one column or property.")
    return text


Arithmetic = Annotated[str, AfterValidator(_arithmetic)]
Amount = Annotated[FiniteFloat, Field(ge=0)]


def _a_depth(text: str) -> str:
    as_depth(text)
    return text


class Mapped(Section):
    unit: str = Field("", description="Written into the maps and the report.")
    bounds: Range | None = Field(
        None, description="The least and greatest possible value. Maps stay within them."
    )
    thresholds: Annotated[tuple[FiniteFloat, ...], BeforeValidator(as_list)] = Field(
        (), max_length=20, description="Values for which to map the probability of lying above."
    )

    @property
    def limits(self) -> tuple[float, float]:
        return self.bounds or (-math.inf, math.inf)


class PropertySection(Mapped):
    column: str | None = Field(None, description="Default: the property's name.")
    columns: dict[Annotated[str, AfterValidator(_a_depth)], str] = Field(
        {},
        description='A column for each depth, such as { "0-10" = "sand_a", "10-30" = "sand_b" }.',
    )
    expression: Arithmetic | None = Field(
        None, description='Over columns and properties, such as "carbon / nitrogen".'
    )
    pedotransfer: PedotransferSection | None = Field(
        None, description="Estimate it from other properties."
    )
    rating: RatingSection | None = Field(
        None, description="Score it from classes of other properties."
    )
    transform: TransformName = Field(
        "auto", description="The scale on which the Gaussian process works."
    )
    error: Amount | str | None = Field(
        None, description="The known measurement sd, or a column of them."
    )
    qualifier: str | None = Field(
        None,
        description='A column of flags such as "<" or "<0.2". Default: any named like it; "" for none.',
    )
    detection_limit: Amount | None = Field(
        None, description="For values below it, and marks such as ND that give none."
    )

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        origins = self.column, self.columns, self.expression, self.pedotransfer, self.rating
        if sum(map(bool, origins)) > 1:
            raise ValueError(
                "give only one of column, columns, expression, pedotransfer and rating."
            )
        if self.formula and (isinstance(self.error, str) or self.qualifier or self.detection_limit):
            raise ValueError(
                "a calculated property takes no column of errors and no limit. Set those on its inputs."
            )
        return self

    @property
    def wide(self) -> dict[Depth, str]:
        return {as_depth(depth): column for depth, column in self.columns.items()}

    @property
    def formula(self) -> Expression | PedotransferSection | RatingSection | None:
        """How it is calculated from columns and other properties, if it is not measured."""
        return Expression(self.expression) if self.expression else self.pedotransfer or self.rating

    def calculation(self, units: Mapping[str, str]) -> Formula:
        """The formula as a function, given the unit of each of the job's properties."""
        formula = self.formula
        if isinstance(formula, PedotransferSection):
            return formula.bind(units, self.unit)
        assert formula
        return formula.table() if isinstance(formula, RatingSection) else formula

    def variable(self, name: str) -> Variable:
        measurand = Measurand(self.limits, self.qualifier, self.detection_limit)
        return Variable(name, self.wide or self.column or name, measurand, self.error)


class DerivedSection(Mapped):
    expression: Arithmetic = Field(
        description='Over mapped properties, such as "ph_water - ph_cacl2".'
    )
