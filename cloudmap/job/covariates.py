"""The kinds of covariate that a job can name."""

from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field

from cloudmap.errors import suggest
from cloudmap.job.climate import ClimateSection
from cloudmap.job.layers import Categorical, CoordinatesSection, Numeric
from cloudmap.job.series import SeriesSection
from cloudmap.job.terrain import TerrainSection

_Kinds = (
    Numeric | Categorical | TerrainSection | SeriesSection | ClimateSection | CoordinatesSection
)

KINDS = [get_args(section.model_fields["kind"].annotation)[0] for section in get_args(_Kinds)]


def _with_kind(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    kind = table.get("kind", "numeric")
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is not a kind of covariate. {suggest(str(kind), KINDS)}")
    return table | {"kind": kind}


AnyCovariate = Annotated[_Kinds, Field(discriminator="kind"), BeforeValidator(_with_kind)]
