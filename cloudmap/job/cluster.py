"""The [cluster] table. Nothing in it changes a result."""

from typing import Literal, Self

import dask.system
from pydantic import Field, model_validator

from cloudmap.job.section import Section


class ClusterSection(Section):
    kind: Literal["local", "address"] = Field("local", description="Where the work runs.")
    workers: int | None = Field(
        None, ge=1, le=10_000, description="Default: one for each core of this machine."
    )
    address: str | None = Field(
        None, description='For kind = "address": the scheduler, as "tcp://host:8786".'
    )

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        if (self.kind == "address") != bool(self.address):
            raise ValueError('kind = "address" and address go together. Give both or neither.')
        return self

    @property
    def size(self) -> int:
        return self.workers or dask.system.CPU_COUNT
