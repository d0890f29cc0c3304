"""A job: everything that one run needs to know."""

import importlib
import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from cloudmap.errors import suggest
from cloudmap.job import load
from cloudmap.job.cluster import ClusterSection
from cloudmap.job.covariates import AnyCovariate
from cloudmap.job.grid import GridSection
from cloudmap.job.model import ModelSection
from cloudmap.job.properties import DerivedSection, PropertySection
from cloudmap.job.publish import MapsSection, PublishSection
from cloudmap.job.samples import SamplesSection
from cloudmap.job.scales import ScalesSection
from cloudmap.job.section import Location, Section, public
from cloudmap.job.validation import ValidationSection
from cloudmap.job.zones import ZonesSection
from cloudmap.samples.layout import Depth
from cloudmap.soil.expression import Expression

Name = Annotated[str, Field(min_length=1, max_length=60)]
TEXTURE = ("sand", "silt", "clay")


def file_name(name: str) -> str:
    """A name as part of a file's, which can lead nowhere else.

    >>> file_name("pH_CaCl2"), file_name("../C:N")
    ('pH_CaCl2', '___C_N')
    """
    return re.sub(r"[^\w-]", "_", name)


class Job(Section):
    """A checked job file, with every path made absolute. It has opened no input yet."""

    output: Location = Field(description="A folder or s3:// prefix for the runs and their cache.")
    compositions: dict[Name, Annotated[tuple[str, ...], Field(min_length=2)]] | None = Field(
        None,
        description="Sets of properties that sum to 100. Default: sand, silt and clay, if all are mapped.",
    )
    grid: GridSection
    samples: SamplesSection | None = None
    properties: dict[Name, PropertySection] = Field({}, max_length=500)
    derived: dict[Name, DerivedSection] = Field({}, max_length=500)
    covariates: dict[Name, AnyCovariate] = Field({}, max_length=2000)
    model: ModelSection = ModelSection()
    validation: ValidationSection = ValidationSection()
    scales: ScalesSection = ScalesSection()
    zones: ZonesSection | None = None
    maps: MapsSection = MapsSection()
    publish: PublishSection = PublishSection()
    cluster: ClusterSection = ClusterSection()

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Self:
        """Read a job file. ``settings`` such as ``{"grid.tile": 256}`` replace its values."""
        href = (
            os.fspath(path)
            if "://" in os.fspath(path)
            else os.path.abspath(os.path.expanduser(path))
        )
        table = load.read_toml(href)
        load.apply_settings(table, settings or {})
        try:
            return cls.model_validate(table, context={"job": href})
        except ValidationError as error:
            raise load.explain(error, href) from None

    @staticmethod
    def of(job: "JobOrPath") -> "Job":
        """A job as it is, or that of the file at a path."""
        return job if isinstance(job, Job) else Job.load(job)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.output.startswith(("http://", "https://")):
            raise ValueError("output cannot be written over http. Give a folder or an s3:// URL.")
        if bool(self.samples) != bool(self.properties):
            raise ValueError(
                "[samples] and [properties.<name>] go together. Add the one that is missing."
            )
        self._check_names()
        self._check_depths()
        return self

    def _check_names(self) -> None:
        for names in ([*self.properties, *self.derived], self.covariates):
            for name, count in Counter(file_name(name).casefold() for name in names).items():
                if count > 1:
                    raise ValueError(
                        f"{count} names would all be written as {name!r}. Rename all but one."
                    )
        parts = [
            (f"compositions.{name}", part) for name, own in self.wholes.items() for part in own
        ]
        inputs = [
            (f"derived.{name}", used)
            for name, own in self.derived.items()
            for used in Expression(own.expression).names
        ]
        for key, name in parts + inputs:
            if name not in self.properties:
                raise ValueError(
                    f"{key}: {name!r} is not a property. {suggest(name, self.properties)}"
                )
        gated = self.publish.min_explained_variance
        for name in gated if isinstance(gated, dict) and self.properties else ():
            if name not in (mapped := [*self.properties, *self.derived]):
                raise ValueError(
                    f"publish.min_explained_variance: {name!r} is not mapped. {suggest(name, mapped)}"
                )
        if len({part for _, part in parts}) < len(parts):
            raise ValueError(
                "compositions: a property is listed twice. Make each a part of one whole."
            )

    def _check_depths(self) -> None:
        if not self.samples or self.samples.top or self.samples.interval:
            return
        narrow = [
            name for name, own in self.properties.items() if not own.columns and not own.formula
        ]
        if narrow and (self.samples.depths or self.wide_depths):
            raise ValueError(
                f"properties.{narrow[0]} has no depths. Set samples.top and samples.bottom, or "
                "samples.interval, or give it a column for each depth in columns."
            )

    @property
    def wide_depths(self) -> tuple[Depth, ...]:
        return tuple(sorted({depth for own in self.properties.values() for depth in own.wide}))

    @property
    def wholes(self) -> dict[str, tuple[str, ...]]:
        """The compositions, given or by default."""
        if self.compositions is not None:
            return self.compositions
        named = {name.casefold(): name for name in self.properties}
        return (
            {"texture": tuple(named[part] for part in TEXTURE)}
            if named.keys() >= set(TEXTURE)
            else {}
        )

    def resolved(self) -> dict[str, Any]:
        """The whole job as JSON values, defaults included and secrets left out."""
        return public(self.model_dump(mode="json", warnings=False))

    # The report lies above the job, so its views load only when a person asks for one.
    def __repr__(self) -> str:
        return importlib.import_module("cloudmap.report.summaries").describe_job(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return importlib.import_module("cloudmap.report.notebook").job_html(self)


JobOrPath = Job | str | os.PathLike[str]
