"""A cluster from Dask Gateway, for the length of one run."""

import os

import aiohttp
import dask.config
import dask_gateway
import distributed
from dask_gateway.client import ClusterReport, ClusterStatus

from cloudmap.cluster.address import join
from cloudmap.cluster.lifetime import Lifetime
from cloudmap.errors import CloudmapError, InputError, suggest
from cloudmap.job.cluster import ClusterSection

USER, PASSWORD = "CLOUDMAP_GATEWAY_USER", "CLOUDMAP_GATEWAY_PASSWORD"


class _Gateway(dask_gateway.Gateway):
    def __del__(self) -> None:
        """The base class closes a second time here, which prints a traceback."""


def connect(settings: ClusterSection, lifetime: Lifetime) -> distributed.Client:
    if not (settings.address or dask.config.get("gateway.address", None)):
        raise InputError('No Gateway is configured. Set cluster.address, as "https://host".')
    try:
        return _start(settings, lifetime)
    except CloudmapError:
        raise
    except aiohttp.ClientResponseError as error:
        if error.status in (401, 403):
            raise InputError(
                f"The Gateway refused the sign-in. Check cluster.auth, and {USER} and {PASSWORD} "
                "or JUPYTERHUB_API_TOKEN."
            ) from None
        raise CloudmapError(f"The Gateway answered {error.status} {error.message}.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise InputError(
            f"The Gateway cannot be reached ({error}). "
            "Check cluster.address and cluster.proxy_address."
        ) from None
    except (ValueError, TypeError, ImportError) as error:
        raise InputError(
            f"The Gateway cannot start this cluster ({error}). "
            "Check cluster.address, cluster.auth and cluster.options."
        ) from None
    except (dask_gateway.GatewayClusterError, dask_gateway.GatewayServerError) as error:
        raise CloudmapError(f"The Gateway failed ({error}). Ask its administrator.") from None


def _start(settings: ClusterSection, lifetime: Lifetime) -> distributed.Client:
    # Not new_cluster: it tells the name only after a wait without a deadline, and we need it to stop.
    gateway = lifetime.hold(
        lambda: _Gateway(settings.address, settings.proxy_address, auth=_auth(settings)),
        _Gateway.close,
    )
    options = gateway.cluster_options()
    for key, value in settings.options.items():
        if key not in options:
            remedy = suggest(key, options) if options else "It offers none."
            raise InputError(f"cluster.options: the Gateway has no option {key!r}. {remedy}")
        options[key] = value
    name = lifetime.hold(
        lambda: gateway.submit(options), gateway.stop_cluster, "The run's Gateway cluster"
    )
    lifetime.note(f"Starting Gateway cluster {name}.")
    report = _running(gateway, name, lifetime)
    if settings.min_workers is None:
        gateway.scale_cluster(name, settings.size)
    else:
        gateway.adapt_cluster(name, settings.min_workers, settings.size)
    return join(report.scheduler_address, lifetime, security=report.security)


def _auth(settings: ClusterSection) -> object:
    if settings.auth in (None, "basic") and {USER, PASSWORD} & os.environ.keys():
        return dask_gateway.BasicAuth(os.environ.get(USER), os.environ.get(PASSWORD))
    return settings.auth


def _running(gateway: _Gateway, name: str, lifetime: Lifetime) -> ClusterReport:
    while (report := gateway.get_cluster(name)).status == ClusterStatus.PENDING:
        lifetime.pause(0.5)
    if report.status != ClusterStatus.RUNNING:
        raise CloudmapError(
            f"Gateway cluster {name} failed to start. Its scheduler's log, on the Gateway, says why."
        )
    return report
