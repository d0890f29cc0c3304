"""The job file's JSON Schema, for editors: as TOML spells it, shorthands included."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from cloudmap.job.job import Job
from cloudmap.job.source import Coded, CovariateSection

Schema = dict[str, Any]
_TEXT: Schema = {"type": "string"}

# What each validator, by name, lets a user write in place of the full form.
_SHORTHANDS = {
    "as_list": lambda full: [full["items"]],
    "as_depth": lambda full: [_TEXT],
    "_known_crs": lambda full: [{"type": "integer"}],
    "_masks": lambda full: [
        full["items"],
        _TEXT,
        {"type": "array", "items": {"anyOf": [full["items"], _TEXT]}},
    ],
    "_period": lambda full: [{"type": "integer"}, {"type": "array", "minItems": 2, "maxItems": 2}],
    "_query": lambda full: [{"type": "object"}],
}


class _ForToml(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> Schema:
        full = super().function_before_schema(schema)
        others = _SHORTHANDS.get(schema["function"]["function"].__name__)
        return {"anyOf": [full, *others(full)]} if others else full

    def model_schema(self, schema: Any) -> Schema:
        table, section = super().model_schema(schema), schema["cls"]
        if issubclass(section, Coded) and not issubclass(section, CovariateSection):
            # A band or a climate variable may be given by its source alone.
            table |= {"type": ["object", "string", "array"], "items": _TEXT}
        return table

    def nullable_schema(self, schema: Any) -> Schema:
        """TOML has no null: a key is left out instead."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        found = super().default_schema(schema)
        if found.get("default") in (None, [], "") or isinstance(found["default"], dict):
            found.pop("default", None)
        return found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> Schema:
    """It checks keys, types and ranges. Rules that span several keys are left to ``Job.load``."""
    schema = Job.model_json_schema(schema_generator=_ForToml)
    about = {"title": "cloudmap job", "description": "Everything that one run of cloudmap needs."}
    return {"$schema": _ForToml.schema_dialect} | schema | about
