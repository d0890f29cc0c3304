"""The tables of a property that is estimated or rated from others: pedotransfer and rating."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from cloudmap.errors import InputError, suggest
from cloudmap.job.section import Section
from cloudmap.soil.pedotransfer import Linear, Pedotransfer, check_percentages, field_capacity
from cloudmap.soil.rating import Combination, Indicator, Rating
from cloudmap.soil.units import conversion

FIELD_CAPACITY = {"clay": "%", "silt": "%", "carbon": "%"}


class PedotransferSection(Section):
    function: Literal["field-capacity", "linear"] = Field(
        description="That of Tóth et al. (2015) from clay, silt and carbon, or your own coefficients."
    )
    intercept: FiniteFloat | None = Field(None, description="Of a linear function.")
    coefficients: dict[str, FiniteFloat] = Field(
        {}, max_length=100, description="Of a linear function, such as { clay = 0.5, soc = 2 }."
    )
    expects: dict[str, str] = Field(
        {}, description='The units that the coefficients are for, such as { soc = "%" }.'
    )
    inputs: dict[str, str] = Field(
        {},
        description='The property or column of an argument that has another name: { carbon = "soc" }.',
    )
    units: dict[str, str] = Field(
        {}, description="The units of inputs that are columns, not properties."
    )

    @model_validator(mode="after")
    def _fits_function(self) -> Self:
        if self.function == "linear" and (self.intercept is None or not self.coefficients):
            raise ValueError("a linear function needs intercept and coefficients. Give both.")
        if self.function != "linear" and (
            self.intercept is not None or self.coefficients or self.expects
        ):
            raise ValueError(
                'intercept, coefficients and expects belong to function = "linear". Remove them.'
            )
        for key, known in (
            ("inputs", self._sources),
            ("expects", self._sources),
            ("units", self.names),
        ):
            for name in getattr(self, key):
                if name not in known:
                    raise ValueError(
                        f"{key}: the function does not use {name!r}. {suggest(name, known)}"
                    )
        return self

    @property
    def _sources(self) -> dict[str, str]:
        return {name: self.inputs.get(name, name) for name in self.coefficients or FIELD_CAPACITY}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._sources.values()))

    def bind(self, units: Mapping[str, str], unit: str) -> Pedotransfer:
        """The function for properties in ``units``, with its result in ``unit``."""
        expects = self.expects if self.coefficients else FIELD_CAPACITY
        inputs = {
            argument: (name, self._factor(name, units.get(name, ""), expects.get(argument)))
            for argument, name in self._sources.items()
        }
        if self.intercept is not None:
            return Pedotransfer(Linear(self.intercept, self.coefficients), inputs)
        return Pedotransfer(
            field_capacity, inputs, 1 / conversion(unit or "cm3/cm3", "cm3/cm3"), check_percentages
        )

    def _factor(self, name: str, own: str, expected: str | None) -> float:
        stated = self.units.get(name, own)
        if own and conversion(stated, own) != 1:
            raise InputError(
                f"{name} has the unit {own!r}, but units says {stated!r}. Remove the latter."
            )
        if expected and not stated:
            raise InputError(
                f"the unit of {name} is not stated. Give its property a unit, or list it in units."
            )
        return conversion(stated, expected) if expected else 1.0


class IndicatorSection(Section):
    breaks: tuple[FiniteFloat, ...] = Field(
        min_length=1,
        max_length=100,
        description="The limits between classes, in the indicator's own unit.",
    )
    scores: tuple[FiniteFloat, ...] = Field(
        description="One for each class, from the lowest values up."
    )
    weight: FiniteFloat = Field(1, gt=0, description="Among the indicators.")


class RatingSection(Section):
    indicators: dict[str, IndicatorSection] = Field(
        min_length=1,
        max_length=100,
        description="The classes of each property or column that is rated.",
    )
    combine: Combination = Field(
        "mean", description="The weighted mean, sum or geometric mean, or the worst score."
    )

    @model_validator(mode="after")
    def _valid_table(self) -> Self:
        self.table()
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.indicators)

    def table(self) -> Rating:
        return Rating({name: self._indicator(name) for name in self.indicators}, self.combine)

    def _indicator(self, name: str) -> Indicator:
        own = self.indicators[name]
        try:
            return Indicator(own.breaks, own.scores, own.weight)
        except InputError as error:
            raise InputError(f"indicators.{name}: {error}") from None
