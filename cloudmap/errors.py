"""The errors that cloudmap raises on purpose, and the scrubbing of secrets from their text."""

import difflib
import re
from collections.abc import Iterable

_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
# A path may hold spaces and quotes, so a query is also known by its own form.
_QUERY = re.compile(r"""(://[^\s?]*)\?[^\s'"]*|\?[\w.%-]+=[^\s'"]*""")


def redact(text: str) -> str:
    """Remove the password and the query string, where signatures live, from every URL in a text.

    >>> redact("cannot read https://me:pw@host/dem.tif?sig=abc (403)")
    'cannot read https://host/dem.tif (403)'
    >>> redact("https://host/cote d'ivoire.tif?sv=1&sig=abc")
    "https://host/cote d'ivoire.tif"
    """
    return _QUERY.sub(r"\1", _PASSWORD.sub("", text))


def suggest(name: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones.

    >>> suggest("resolutoin", ["crs", "resolution"])
    "Did you mean 'resolution'?"
    """
    folded = {option.casefold(): option for option in known}
    if close := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    shown = ", ".join(list(folded.values())[:20]) + (", ..." if len(folded) > 20 else "")
    return f"Choose from: {shown}."


class CloudmapError(Exception):
    """A failure whose message is meant for the user. It never holds a signed URL."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class InputError(CloudmapError, ValueError):
    """The user's input is at fault. The message names the input, the cause and the remedy."""


class StoreError(CloudmapError):
    """The output store cannot be used."""


class LostResultError(StoreError):
    """A cached result has gone or is damaged. It is no longer recorded, so a rerun recomputes it."""

    _REMEDY = " Run again to recompute what was lost."

    def __init__(self, fault: str) -> None:
        # Its copies, as on the way back from a worker, are made from the whole message.
        self.fault = redact(fault.removesuffix(self._REMEDY))
        super().__init__(self.fault + self._REMEDY)
