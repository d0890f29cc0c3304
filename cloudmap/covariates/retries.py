"""Try a task again when the store or the network, not the task, was at fault."""

import time
from collections.abc import Callable
from typing import TypeVar

from cloudmap.errors import CloudmapError, StoreError

PAUSES = (0.5, 2.0, 5.0, 15.0, 30.0)
"""Seconds between tries. They come on top of the S3 client's own retries of each request."""

# By name, so that a worker with a local store imports neither botocore nor aiohttp.
_NETWORK_FAULTS = {
    "ConnectionError",
    "TimeoutError",
    "gaierror",
    "HTTPClientError",
    "IncompleteReadError",
    "ResponseParserError",
    "ClientConnectionError",
    "ClientPayloadError",
}
T = TypeVar("T")


def is_transient(error: BaseException | None) -> bool:
    """Whether an error, or its cause, is a broken connection or a server that is busy or failing."""
    if error is None or isinstance(error, CloudmapError):
        return False
    if any(kind.__name__ in _NETWORK_FAULTS for kind in type(error).__mro__):
        return True
    status = _http_status(error)
    return status in (408, 429) or status >= 500 or is_transient(error.__cause__)


def _http_status(error: BaseException) -> int:
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    status = getattr(error, "status", 0)  # aiohttp
    return status if isinstance(status, int) else 0


def persist(action: Callable[[], T]) -> T:
    """Run a repeatable action until it ends without a transient error, or the pauses run out."""
    pauses = list(PAUSES)
    while True:
        try:
            return action()
        except Exception as error:
            if not is_transient(error):
                raise
            if not pauses:
                raise StoreError(
                    f"The store or the network failed {len(PAUSES) + 1} times in a row ({error}). "
                    "Finished work is kept: once it is back, run again to resume."
                ) from None
        time.sleep(pauses.pop(0))
