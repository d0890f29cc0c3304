"""The reference page of the job file, written from its JSON Schema."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cloudmap.job.schema import Schema, json_schema

INTRODUCTION = """\
# The job file

<!-- Do not edit. Regenerate with: cloudmap schema --markdown > docs/job-file.md -->

A job is one TOML file. [`cloudmap init`](first-map.md) drafts it.

- A relative path starts at the job file. Any path may be an `s3://` URL, and any input an `https://` one.
- An unknown key is an error that suggests the nearest known one.
- Most lists may be written as one value: `thresholds = 5.5` is `thresholds = [5.5]`.
- `--set key.path=value` replaces a value for one command, as in `--set grid.tile=256`. A path given so
  starts at the working folder.

For completion and checking in an editor, run `cloudmap schema > cloudmap.schema.json` and start the job
file with the line `#:schema ./cloudmap.schema.json`, which Taplo and Even Better TOML read. The schema
checks keys, types and ranges; `cloudmap check` checks the rest."""

_WORDS = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "true or false",
}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_SOURCE = "Keys of a source"
_SOURCE_LINK = f"[keys of a source](#{_SOURCE.lower().replace(' ', '-')})"


def reference() -> str:
    return "\n\n".join([INTRODUCTION, *_Page(json_schema()).parts()]) + "\n"


@dataclass
class _Page:
    """``inner`` collects the tables that other tables' keys refer to, which are listed last."""

    schema: Schema
    inner: list[str] = field(default_factory=list)

    def parts(self) -> Iterator[str]:
        top = self.schema["properties"]
        plain = {key: own for key, own in top.items() if not self._tables(key, own)}
        yield from ("## Keys at the top", self._keys(self.schema | {"properties": plain}))
        for key, own in top.items():
            for position, (heading, table) in enumerate(self._tables(key, own)):
                yield f"## {heading}"
                yield from [own["description"]] if "description" in own and not position else ()
                yield from self._body(table)
        yield from (f"## {_SOURCE}", self._keys({"properties": self._source_keys}))
        for name in self.inner:  # it grows while it is read
            yield f"## {_title(name)}"
            yield from self._body(self.schema["$defs"][name])

    def _tables(self, key: str, own: Schema) -> list[tuple[str, Schema]]:
        """The heading and the definition of each form of a top-level table; none for a plain key."""
        if "$ref" in own:
            return [(f"`[{key}]`", self._resolved(own))]
        member = own.get("additionalProperties", {})
        if "$ref" in member:
            return [(f"`[{key}.NAME]`", self._resolved(member))]
        forms = [self._resolved(form) for form in member.get("oneOf", ())]
        return [(f"`[{key}.NAME]`, {form['properties']['kind']['const']}", form) for form in forms]

    def _resolved(self, own: Schema) -> Schema:
        return self.schema["$defs"][own["$ref"].rpartition("/")[2]]

    @property
    def _source_keys(self) -> Schema:
        """Those that all kinds of covariate with a source share, listed once."""
        kinds = self._tables("covariates", self.schema["properties"]["covariates"])
        first, *rest = (own["properties"] for _, own in kinds if "source" in own["properties"])
        return {key: own for key, own in first.items() if all(o.get(key) == own for o in rest)}

    def _body(self, table: Schema) -> Iterator[str]:
        keys, shared = table["properties"], self._source_keys
        notes = [table.get("description", "").replace("\n", " ")]
        if "string" in table["type"]:
            notes.append("Text alone stands for its source or, with STAC, its asset.")
        if all(keys.get(key) == own for key, own in shared.items()):
            keys = {key: own for key, own in keys.items() if key not in shared}
            notes.append(f"It also takes the {_SOURCE_LINK}.")
        yield from filter(None, [" ".join(notes).strip(), self._keys(table | {"properties": keys})])

    def _keys(self, table: Schema) -> str:
        rows = [("Key", "Value", "Default", "Meaning"), ("---",) * 4]
        for key, own in sorted(table["properties"].items(), key=lambda item: item[0] != "kind"):
            default = "required" if key in table.get("required", ()) else ""
            default = _literal(own["default"]) if "default" in own else default
            meaning = re.sub(r"(?<!`)<(?=\w)", r"\\<", own.get("description", ""))
            rows.append((f"`{key}`", self._value(own), default, meaning))
        return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |" for row in rows)

    def _value(self, own: Schema) -> str:
        if "$ref" in own:
            return self._link(own)
        if "const" in own or "enum" in own:
            return ", ".join(map(_literal, own.get("enum") or [own["const"]]))
        if "anyOf" in own:
            first, *others = own["anyOf"]
            # A list's shorthands go without saying.
            forms = [first] if first.get("items") in others else own["anyOf"]
            return " or ".join(dict.fromkeys(map(self._value, forms)))
        if own.get("type") == "array":
            if "prefixItems" in own:
                return f"[{', '.join(map(self._value, own['prefixItems']))}]"
            return f"list of {self._value(own['items'])}" if own.get("items") else "list"
        if own.get("type") == "object":
            member = own.get("additionalProperties")
            linked = isinstance(member, dict) and "$ref" in member and self._link(member)
            return f"for each name, {linked}" if linked else "table"
        limits = [f"{sign} {own[name]:,.12g}" for name, sign in _LIMITS.items() if name in own]
        word = own.get("format") or _WORDS.get(own.get("type", ""), "anything")
        return f"{word} {', '.join(limits)}".strip()

    def _link(self, own: Schema) -> str:
        name = own["$ref"].rpartition("/")[2]
        if "properties" not in self._resolved(own):
            return self._value(self._resolved(own))
        if name not in self.inner:
            self.inner.append(name)
        return f"[{_title(name).lower()}](#{_title(name).lower().replace(' ', '-')})"


def _title(name: str) -> str:
    """
    >>> _title("QualityMask"), _title("IndicatorSection")
    ('Quality mask table', 'Indicator table')
    """
    return re.sub(r"(?<=.)(?=[A-Z])", " ", name.removesuffix("Section")).capitalize() + " table"


def _literal(value: object) -> str:
    return f"`{json.dumps(value, ensure_ascii=False)}`"
