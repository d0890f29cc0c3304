"""Keys: a result is stored under a hash of everything that it depends on."""

import dataclasses
import datetime
import hashlib
import json
from typing import Any

import numpy as np


def fingerprint(*parts: object) -> str:
    """A hash of JSON values, dataclasses, dates, bytes and arrays that is the same in any process.

    An object with a ``key`` stands for that key. Dataclass fields with ``compare=False`` are left
    out, which is how addresses and secrets stay out of keys.

    >>> fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1}) != fingerprint({"a": 2})
    True
    """
    text = json.dumps(parts, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _plain(value: Any) -> object:
    if hasattr(value, "key"):
        return value.key
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.compare]
        return [type(value).__name__, {name: getattr(value, name) for name in fields}]
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [value.dtype.str, value.shape, value.tobytes()]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be part of a key")
