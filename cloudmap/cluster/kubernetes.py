"""A cluster from the Dask Kubernetes operator, for a run that is itself inside Kubernetes.

The operator's own KubeCluster waits without a deadline, and needs to list pods and read their logs.
This needs only to create, get and delete a DaskCluster, and to create its autoscaler.
"""

import contextlib
import os
import socket

import distributed
import httpx
import kr8s
from distributed.comm import get_address_host_port
from kr8s.objects import APIObject, new_class

from cloudmap.cluster import manifest
from cloudmap.cluster.address import join
from cloudmap.cluster.lifetime import Lifetime
from cloudmap.errors import CloudmapError, InputError
from cloudmap.job.cluster import ClusterSection

DaskCluster = new_class("DaskCluster", manifest.VERSION, asyncio=False)
DaskAutoscaler = new_class("DaskAutoscaler", manifest.VERSION, asyncio=False)
OPERATOR_SHARE = 0.25
"""Of cluster.timeout, how long the operator may take to notice the cluster."""
POLL_SECONDS = 0.5
_REMEDIES = {
    401: "Check KUBECONFIG, or the pod's service account.",
    403: "Let the service account create, get and delete daskclusters, as the Helm chart does.",
    404: "Check the namespace, and that the Dask Kubernetes operator is installed.",
}


def connect(settings: ClusterSection, lifetime: Lifetime) -> distributed.Client:
    if not settings.address and "KUBERNETES_SERVICE_HOST" not in os.environ:
        raise InputError(
            "This run is outside Kubernetes, and could not reach the scheduler's service. Install the "
            'Helm chart, use kind = "gateway", or give a route to the service in cluster.address.'
        )
    try:
        cluster = _create(settings, lifetime)
        _await_operator(cluster, settings.timeout * OPERATOR_SHARE, lifetime)
    except kr8s.ServerError as error:
        status = error.response.status_code if error.response else 500
        if status >= 500:
            raise CloudmapError(f"Kubernetes failed ({error}). Run again later.") from None
        remedy = _REMEDIES.get(status, "Correct cluster.manifest.")
        raise InputError(f"Kubernetes refused the cluster ({error}). {remedy}") from None
    except (httpx.TransportError, kr8s.APITimeoutError) as error:
        raise CloudmapError(f"Kubernetes cannot be reached ({error}). {_REMEDIES[401]}") from None
    except kr8s.NotFoundError:
        raise CloudmapError("The DaskCluster was deleted while it started. Run again.") from None
    address = manifest.scheduler_address(cluster.raw, settings.address)
    while not _listens(address):
        lifetime.pause(POLL_SECONDS)
    return join(address, lifetime)


def _create(settings: ClusterSection, lifetime: Lifetime) -> APIObject:
    try:
        api = kr8s.api(kubeconfig=os.environ.get("KUBECONFIG"))  # which kr8s would read only once
    except ValueError as error:
        raise InputError(f"Kubernetes is not configured ({error}). {_REMEDIES[401]}") from None
    cluster = DaskCluster(manifest.dask_cluster(settings), api=api)
    lifetime.hold(lambda: _created(cluster), _delete, f"DaskCluster {cluster.name}")
    lifetime.note(f"Starting DaskCluster {cluster.name} in namespace {cluster.namespace}.")
    if settings.min_workers is not None:
        DaskAutoscaler(manifest.autoscaler(settings, cluster.raw), api=api).create()
    return cluster


def _created(cluster: APIObject) -> APIObject:
    try:
        cluster.create()
    except (httpx.ReadError, httpx.RemoteProtocolError, kr8s.APITimeoutError):
        _delete(cluster)  # the request may have arrived
        raise
    return cluster


def _delete(cluster: APIObject) -> None:
    with contextlib.suppress(kr8s.NotFoundError):
        cluster.delete()


def _await_operator(cluster: APIObject, seconds: float, lifetime: Lifetime) -> None:
    for _ in range(1 + int(seconds / POLL_SECONDS)):
        cluster.refresh()
        if cluster.raw.get("status", {}).get("phase"):
            return
        lifetime.pause(POLL_SECONDS)
    raise CloudmapError(
        f"No operator has taken up DaskCluster {cluster.name} in {seconds:g} s. "
        f"Check that the Dask Kubernetes operator runs and watches namespace {cluster.namespace}."
    )


def _listens(address: str) -> bool:
    try:
        socket.create_connection(get_address_host_port(address), timeout=2).close()
    except OSError:
        return False
    return True
