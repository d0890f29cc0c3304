import os

import pytest

from cloudmap.cluster.manifest import dask_cluster
from cloudmap.cluster.session import check_cluster
from cloudmap.errors import InputError
from cloudmap.job.cluster import ClusterSection
from cloudmap.store.folder import Folder
from tests.cluster.sessions import session

SMALLEST = """
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata: {name: A_very.long name that leaves no room for the suffixes of others}
spec: {scheduler: {service: {}}, worker: {}}
"""


def settings(folder, text, **more):
    (path := folder / "cluster.yaml").write_text(text)
    return ClusterSection(kind="kubernetes", manifest=path, **more)


def test_each_run_has_its_own_valid_name_and_an_idle_timeout(tmp_path):
    from dask_kubernetes.constants import VALID_CLUSTER_NAME

    first, second = (dask_cluster(settings(tmp_path, SMALLEST)) for _ in range(2))
    name = first["metadata"]["name"]
    assert name != second["metadata"]["name"]
    assert VALID_CLUSTER_NAME.match(name)
    assert len(f"{name}-default-worker-0123456789") <= 63
    assert first["spec"]["idleTimeout"] > 0


@pytest.mark.parametrize(("namespace", "owned"), [(None, True), ("soil", True), ("other", False)])
def test_a_pod_owns_only_a_cluster_in_its_namespace(tmp_path, monkeypatch, namespace, owned):
    for name, value in {"NAME": "run", "UID": "1", "NAMESPACE": "soil"}.items():
        monkeypatch.setenv(f"CLOUDMAP_POD_{name}", value)
    cluster = dask_cluster(settings(tmp_path, SMALLEST, namespace=namespace))
    assert ("ownerReferences" in cluster["metadata"]) == owned


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not one DaskCluster"),
        ("{", "not one DaskCluster"),
        (SMALLEST.replace("DaskCluster", "Pod"), "not one DaskCluster"),
        (SMALLEST + "---" + SMALLEST, "not one DaskCluster"),
        (
            SMALLEST.replace(
                "worker: {}", "worker: {env: [{name: AWS_SECRET_ACCESS_KEY, value: x}]}"
            ),
            "looks like a credential",
        ),
    ],
)
def test_a_bad_manifest_is_found_without_a_cluster(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        check_cluster(settings(tmp_path, text), Folder("s3://soil/out"))


def test_a_reference_to_a_secret_is_no_credential(tmp_path):
    worker = """worker: {
      env: [{name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: store, key: secret}}}],
      volumes: [{name: a, secret: {secretName: store}}], automountServiceAccountToken: true}"""
    assert dask_cluster(settings(tmp_path, SMALLEST.replace("worker: {}", worker)))["spec"][
        "worker"
    ]["env"]


def test_a_run_outside_kubernetes_is_refused_before_it_creates_anything(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    path = settings(tmp_path, SMALLEST).manifest
    with (
        session("s3://soil/out", kind="kubernetes", manifest=path) as own,
        pytest.raises(InputError, match="outside Kubernetes"),
    ):
        own.map("any", abs, [1])
