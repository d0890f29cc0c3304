"""Requests to a catalogue: time limits, bounded retries, and errors without secrets."""

import contextlib
import logging
import re
from collections.abc import Iterator

from pystac_client.exceptions import APIError
from pystac_client.stac_api_io import StacApiIO
from urllib3.util import Retry

from cloudmap.errors import InputError

_QUERY_STRING = re.compile(r"\?[^\s'\"]*")
_LONGEST_PAUSE = 30.0
_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER = 15, 120


def _without_queries(record: logging.LogRecord) -> bool:
    # These libraries log paths without their scheme, which errors.redact would not know for URLs.
    record.msg, record.args = _QUERY_STRING.sub("", record.getMessage()), None
    return True


for _name in ("pystac_client.stac_api_io", "urllib3.connectionpool", "urllib3.util.retry"):
    logging.getLogger(_name).addFilter(_without_queries)


class _BoundedRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_PAUSE)


def connection() -> StacApiIO:
    """A search is a POST that changes nothing, so it too may be repeated."""
    retry = _BoundedRetry(
        total=5,
        connect=2,
        read=2,
        backoff_factor=0.25,
        status_forcelist=(429, 500, 502, 503, 504),
        allowed_methods=None,
        raise_on_status=False,
    )
    return StacApiIO(timeout=(_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER), max_retries=retry)


@contextlib.contextmanager
def asking(url: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        status = getattr(error, "status_code", None)
        detail = " ".join(_QUERY_STRING.sub("", str(error)).split())[:200]
        fault = f"answered with HTTP {status}" if status else "cannot be reached"
        raise InputError(
            f"The catalogue {url} {fault} ({detail}). Check stac.url and the search, or try later."
        ) from None
