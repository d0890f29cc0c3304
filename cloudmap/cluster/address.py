"""A scheduler that is running already."""

import distributed

from cloudmap.cluster.lifetime import Lifetime
from cloudmap.errors import InputError
from cloudmap.job.cluster import ClusterSection

CONNECT_SECONDS = 30.0


def connect(settings: ClusterSection, lifetime: Lifetime) -> distributed.Client:
    try:
        # Within the deadline for starting, so that a wrong address is reported as such.
        return join(str(settings.address), lifetime, min(settings.timeout / 2, CONNECT_SECONDS))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"cluster.address cannot be reached ({error}). Start the scheduler, or correct it."
        ) from None


def join(
    address: str,
    lifetime: Lifetime,
    timeout: float = CONNECT_SECONDS,
    security: distributed.Security | None = None,
) -> distributed.Client:
    """A client that closes with the run. Connecting takes no lock, so it cannot delay a stop."""
    client = distributed.Client(address, set_as_default=False, timeout=timeout, security=security)
    try:
        return lifetime.hold(lambda: client, distributed.Client.close)
    except BaseException:
        client.close()
        raise
