"""The tables [maps] and [publish]: what is written, when, and for how long it is kept."""

from typing import Annotated

from pydantic import Field, FiniteFloat

from cloudmap.job.section import Section


class MapsSection(Section):
    quantiles: tuple[Annotated[float, Field(ge=0.001, le=0.999)], ...] = Field(
        (0.05, 0.5, 0.95), max_length=20, description="The quantiles to map."
    )
    largest_cog: int = Field(
        1 << 29,
        ge=64,
        description="A map of more cells is written as several COGs and a VRT. "
        "A worker needs about 12 bytes of scratch disk for each cell of one.",
    )


class PublishSection(Section):
    min_explained_variance: FiniteFloat | dict[str, FiniteFloat] | None = Field(
        None,
        description="Publish only if every depth and design reaches it: one number, or one for each property.",
    )
    min_interval_coverage: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Publish only if every 90% interval holds this share of held-out samples.",
    )
    keep: int | None = Field(
        None, ge=1, description="After each run, keep this many and clean up. Default: keep all."
    )
