"""Which items are wanted. Every test is also made here, since a server may ignore what it is asked."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cloudmap.errors import InputError, suggest
from cloudmap.grid import Bounds
from cloudmap.projection import intersects
from cloudmap.sources.period import Period
from cloudmap.sources.stac.item import Item, Json

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
    "in": lambda value, options: value in options,
    "contains": operator.contains,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
}
"""Those of the STAC API's query extension."""


def conditions(query: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A query in the API's form. A bare value must be equalled, and a list must hold the value.

    >>> conditions({"platform": "terra", "eo:cloud_cover": {"lt": 20}})
    {'platform': {'eq': 'terra'}, 'eo:cloud_cover': {'lt': 20}}
    """
    spelt = {
        name: test if isinstance(test, dict) else {"in" if isinstance(test, list) else "eq": test}
        for name, test in query.items()
    }
    for name in (name for test in spelt.values() for name in test):
        if name not in OPERATORS:
            raise InputError(f"{name!r} is not a comparison. {suggest(name, OPERATORS)}")
    return spelt


def halves(box: Bounds) -> list[Bounds]:
    """A box in degrees as one or, if it crosses the antimeridian, two."""
    west, south, east, north = box
    return [box] if west <= east else [(west, south, 180.0, north), (-180.0, south, east, north)]


@dataclass(frozen=True)
class Query:
    """``box`` is in degrees. ``filter`` is CQL2, as text or JSON, and only an API can apply it.

    An item must touch the period or, with ``dated``, have its own date in it.
    """

    box: Bounds
    collection: str | None = None
    period: Period = field(default_factory=Period)
    conditions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    filter: str | Json | None = None
    dated: bool = False

    def matches(self, item: Item) -> bool:
        return (
            (self.collection is None or item.collection in (None, self.collection))
            and (item.time.date() in self.period if self.dated else bool(self.period & item.period))
            and (item.bbox is None or self.touches(item.bbox))
            and all(
                _holds(item, name, comparison, wanted)
                for name, tests in self.conditions.items()
                for comparison, wanted in tests.items()
            )
        )

    def touches(self, box: Bounds) -> bool:
        # Climate products number longitudes from 0 to 360.
        turned = [(w + turn, s, e + turn, n) for w, s, e, n in halves(box) for turn in (0, -360)]
        return any(intersects(own, other) for own in halves(self.box) for other in turned)

    def __str__(self) -> str:
        parts = {
            "collection": self.collection,
            "box": "[{:.3f}, {:.3f}, {:.3f}, {:.3f}]".format(*self.box),
            "datetime": self.period != Period() and str(self.period),
            "query": self.conditions,
            "filter": self.filter,
        }
        return ", ".join(f"{name} {value}" for name, value in parts.items() if value)


def _holds(item: Item, name: str, comparison: str, wanted: Any) -> bool:
    value = item.id if name == "id" else item.properties.get(name)
    try:
        return value is not None and OPERATORS[comparison](value, wanted)
    except TypeError:
        raise InputError(
            f"The query cannot compare {name} of item {item.id}, which is {value!r}, with "
            f"{wanted!r}. Write text in quotes and numbers without."
        ) from None
