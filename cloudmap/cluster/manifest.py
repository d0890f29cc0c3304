"""The objects that one run asks of the Dask Kubernetes operator."""

import os
import re
import uuid
from typing import Any

import yaml

from cloudmap.errors import InputError
from cloudmap.job.cluster import ClusterSection, credentials
from cloudmap.sources import files

Manifest = dict[str, Any]
VERSION = "kubernetes.dask.org/v1"
IDLE_SECONDS = 900
STEM_LENGTH = 28
"""Leaves room in a label's 63 characters for our suffix and the operator's for a worker."""


def dask_cluster(settings: ClusterSection) -> Manifest:
    """The user's DaskCluster under a new name, so that two runs never share or delete one."""
    cluster = _read(str(settings.manifest))
    metadata, spec = cluster.setdefault("metadata", {}), cluster["spec"]
    stem = re.sub(r"[^a-z0-9]+", "-", str(metadata.get("name", "cloudmap")).lower())
    name = metadata["name"] = f"{stem[:STEM_LENGTH].strip('-')}-{uuid.uuid4().hex[:8]}"
    if settings.namespace:
        metadata["namespace"] = settings.namespace
    spec["scheduler"]["service"]["selector"] = {
        "dask.org/cluster-name": name,
        "dask.org/component": "scheduler",
    }
    fixed = settings.min_workers is None
    spec["worker"]["replicas"] = settings.size if fixed else settings.min_workers
    # Two ways for a cluster to go if this process is killed: when idle, and with this pod.
    spec.setdefault("idleTimeout", IDLE_SECONDS)
    pod, uid = os.environ.get("CLOUDMAP_POD_NAME"), os.environ.get("CLOUDMAP_POD_UID")
    # Kubernetes takes an owner in another namespace for gone, and would delete the cluster at once.
    if (
        pod
        and uid
        and metadata.get("namespace") in (None, os.environ.get("CLOUDMAP_POD_NAMESPACE"))
    ):
        metadata["ownerReferences"] = [{"apiVersion": "v1", "kind": "Pod", "name": pod, "uid": uid}]
    return cluster


def autoscaler(settings: ClusterSection, created: Manifest) -> Manifest:
    """The autoscaler of a cluster as the API server returned it. It goes when the cluster does."""
    own = created["metadata"]
    owner = {"apiVersion": VERSION, "kind": "DaskCluster", "name": own["name"], "uid": own["uid"]}
    return {
        "apiVersion": VERSION,
        "kind": "DaskAutoscaler",
        "metadata": {
            "name": own["name"],
            "namespace": own["namespace"],
            "ownerReferences": [owner],
        },
        "spec": {"cluster": own["name"], "minimum": settings.min_workers, "maximum": settings.size},
    }


def scheduler_address(created: Manifest, pattern: str | None = None) -> str:
    """The service's address inside Kubernetes, or a pattern with {name} and {namespace} filled in."""
    own, ports = created["metadata"], created["spec"]["scheduler"]["service"].get("ports", [])
    port = next((port["port"] for port in ports if port.get("name") == "tcp-comm"), 8786)
    pattern = pattern or f"tcp://{{name}}-scheduler.{{namespace}}.svc:{port}"
    return pattern.replace("{name}", own["name"]).replace("{namespace}", own["namespace"])


def _read(href: str) -> Manifest:
    try:
        cluster = yaml.safe_load(files.fetch(href))
        parts = (cluster["spec"]["scheduler"]["service"], cluster["spec"]["worker"])
        whole = all(isinstance(part, dict) for part in (*parts, cluster.get("metadata", {})))
        valid = whole and (cluster["apiVersion"], cluster["kind"]) == (VERSION, "DaskCluster")
    except (yaml.YAMLError, KeyError, TypeError):
        valid = False
    if not valid:
        raise InputError(
            f"cluster.manifest: {href} is not one DaskCluster in YAML, with spec.worker and "
            "spec.scheduler.service. The Helm chart writes one to start from."
        )
    if key := next(credentials(cluster), None):
        raise InputError(
            f"cluster.manifest: {key} in {href} looks like a credential. "
            "Use a workload identity, or refer to a Secret with valueFrom."
        )
    return cluster
