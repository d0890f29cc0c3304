"""The chart, the Gateway's values and kind = "kubernetes", on a real control plane without nodes."""

import json
import os
import random
import signal
import sys
import urllib.request

import pytest
import xarray as xr
import yaml

import cloudmap
from cloudmap.cluster import kubernetes, manifest
from cloudmap.errors import CloudmapError, InputError
from cloudmap.job.cluster import ClusterSection
from tests import jobs
from tests.cluster import identities
from tests.cluster.processes import ROOT, eventually
from tests.cluster.sessions import session
from tests.deploy import control_plane
from tests.deploy.control_plane import NAMESPACE, helm
from tests.ports import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the control plane needs Linux")
DASK_OBJECTS = "daskclusters,daskworkergroups,daskautoscalers,deployments,services"
EVERYTHING = {
    "image": {"repository": "team/cloudmap", "tag": "1", "pullSecrets": ["pull"]},
    "schedule": "0 3 * * 1",
    "run": {"cpu": 1, "deadlineSeconds": 2_000_000},
    "workers": {"minimum": 0, "nodeSelector": {"pool": "spot"}},
    "env": {"AWS_REGION": "eu-west-1"},
    "envFromSecrets": ["store"],
    "serviceAccount": {"annotations": {"identity": "soil"}},
}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane.serve(tmp_path_factory.mktemp("kubernetes")) as plane:
        yield plane


def render(folder, values):
    done = helm(folder, "template", "weekly", values=values)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_manifest(folder, values):
    objects = yaml.safe_load_all(render(folder, values))
    (data,) = (own["data"] for own in objects if own["kind"] == "ConfigMap")
    (path := folder / "daskcluster.yaml").write_text(data["daskcluster.yaml"])
    return path


def as_pod(spec):
    own = {"spec": spec | {"serviceAccountName": "default"}, "metadata": {"name": "trial"}}
    return json.dumps({"apiVersion": "v1", "kind": "Pod"} | own)


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["job", "cronjob"])
def test_the_api_server_accepts_the_chart_and_its_cluster(plane, tmp_path, values):
    rendered = render(tmp_path, values)
    assert ("kind: CronJob" in rendered) == bool(values)
    settings = ClusterSection(kind="kubernetes", manifest=write_manifest(tmp_path, values))
    cluster = manifest.dask_cluster(settings)
    pods = [as_pod(cluster["spec"][role]["spec"]) for role in ("scheduler", "worker")]
    for text in (rendered, json.dumps(cluster), *pods):
        done = plane.dry_run(text)
        assert done.returncode == 0, done.stderr
    unsafe = plane.dry_run(rendered.replace("runAsNonRoot: true", "runAsNonRoot: false"))
    assert unsafe.returncode
    assert "PodSecurity" in unsafe.stderr


@pytest.mark.parametrize(
    ("values", "word"),
    [
        ({"image": {}}, "repository"),
        ({"job": {}}, "job"),
        ({"job": {"text": "output = 1", "url": "s3://b/j.toml"}}, "job"),
        ({"workers": {"cuont": 3}}, "cuont"),
        ({"workers": {"memory": "6"}}, "memory"),
        ({"env": {"AWS_SECRET_ACCESS_KEY": "x"}}, "AWS_SECRET_ACCESS_KEY"),
    ],
)
def test_the_schema_refuses(tmp_path, values, word):
    done = helm(tmp_path, "template", "weekly", values=values)
    assert "schema" in done.stderr
    assert word in done.stderr


def rights(plane, account):
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": NAMESPACE},
    }
    who = f"--as=system:serviceaccount:{NAMESPACE}:{account}"
    answer = plane.kubectl(
        "create", who, "--validate=false", "-ojson", "-f-", text=json.dumps(review)
    )
    rules = json.loads(answer.stdout)["status"]["resourceRules"]
    return {(verb, kind) for rule in rules for verb in rule["verbs"] for kind in rule["resources"]}


def test_the_accounts_may_do_nothing_more(plane):
    plane.install("rights", {"schedule": "0 3 * * 1"})
    anyone = rights(plane, "default")
    needed = {(verb, "daskclusters") for verb in ("create", "get", "delete")}
    # The authorizer learns of a new role a moment after it is stored.
    assert eventually(lambda: rights(plane, "rights") - anyone) == needed
    assert rights(plane, "rights-worker") == anyone
    who = f"--as=system:serviceaccount:{NAMESPACE}:rights"
    elsewhere = plane.kubectl(
        "auth", "can-i", "create", "daskclusters", who, "-n", "default", check=False
    )
    assert elsewhere.stdout.strip() == "no"


@pytest.fixture
def deploy(plane, s3, bucket, job_file):
    """Installs the small job, with its inputs in a bucket. Its pods get their own loopback address."""
    ip = f"127.{random.SystemRandom().randrange(1, 255)}.{os.getpid() % 256}.1"
    s3.put(f"{job_file.parent}/", f"{bucket}/inputs/", recursive=True)
    text = job_file.read_text() + '\n[cluster]\nkind = "gateway"\nauth = "basic"\n'
    for name in ("dem.tif", "ndvi.tif", "geology.tif", "samples.csv"):
        text = text.replace(f'"{name}"', f'"{bucket}/inputs/{name}"')
    settings = [f"{key}={json.dumps(value)}" for key, value in jobs.QUICK.items()]
    settings += [f"output={bucket}/outputs/demo", f"cluster.address=tcp://{ip}:8786"]

    def install(release, **workers):
        values = {
            "job": {"text": text, "settings": settings},
            "workers": {"count": 1} | workers,
            # The operator's idle check would look the service up in DNS.
            "cluster": {"idleSeconds": 0},
        }
        plane.install(release, values)
        return ip, identities.limited_to("job", bucket)

    return install


def test_the_pods_commands_make_the_maps_and_leave_nothing(
    plane, deploy, bucket, job_file, client, tmp_path
):
    ip, identity = deploy("once")
    own = "app.kubernetes.io/instance=once"
    with (
        (tmp_path / "result").open("w") as result,
        plane.start(
            plane.pod("job-name=once-1"), tmp_path / "run", ip, identity, stdout=result
        ) as run,
    ):
        eventually(lambda: run.poll() is not None or plane.get("daskclusters", own))
        assert run.poll() is None, (tmp_path / "run" / "log").read_text()
        scheduler = plane.pod(f"{own},dask.org/component=scheduler")
        worker = plane.pod(f"{own},dask.org/component=worker")
        (service,) = plane.get("services", own)
        (cluster,) = plane.get("daskclusters", own)
        with plane.start(scheduler, tmp_path / "scheduler", ip, {}):
            for path in ("health", "api/v1/check_idle", "api/v1/adaptive_target"):
                eventually(lambda p=path: urllib.request.urlopen(f"http://{ip}:8787/{p}").read())
            with plane.start(worker, tmp_path / "worker", ip, identity):
                assert run.wait(600) == 0, (tmp_path / "run" / "log").read_text()

    assert service["spec"]["selector"].items() <= scheduler["metadata"]["labels"].items()
    name, port = service["metadata"]["name"], service["spec"]["ports"][0]["port"]
    assert manifest.scheduler_address(cluster) == f"tcp://{name}.{NAMESPACE}.svc:{port}"
    (policy,) = plane.get("networkpolicies", own)
    for pod in (scheduler, worker):
        assert (
            policy["spec"]["podSelector"]["matchLabels"].items()
            <= pod["metadata"]["labels"].items()
        )
    assert all(json.loads(line) for line in (tmp_path / "run" / "log").read_text().splitlines())
    published = json.loads((tmp_path / "result").read_text())["run"]
    expected = cloudmap.run(jobs.load(job_file), client, progress=False)
    xr.testing.assert_equal(cloudmap.open(published), cloudmap.open(expected))
    eventually(lambda: not plane.get(DASK_OBJECTS))


def test_no_cluster_outlives_a_run_that_is_stopped_or_killed(plane, deploy, tmp_path):
    ip, identity = deploy("crash", count=3, minimum=0)
    pod = plane.pod("job-name=crash-1")
    for fault in (signal.SIGTERM, signal.SIGKILL):
        with plane.start(pod, tmp_path / fault.name, ip, identity) as run:
            (autoscaler,) = eventually(lambda: plane.get("daskautoscalers"))
            assert (autoscaler["spec"]["minimum"], autoscaler["spec"]["maximum"]) == (0, 3)
            eventually(lambda: "DaskCluster" in str(plane.get("daskworkergroups")))  # adopted
            run.send_signal(fault)
            run.wait(60)
        if fault == signal.SIGKILL:
            assert plane.get("daskclusters")
            plane.kubectl("delete", "job", "crash-1")
        eventually(lambda: not plane.get(DASK_OBJECTS))


@pytest.mark.parametrize(
    ("account", "change", "settings", "error", "message"),
    [
        ("default", ("", ""), {}, InputError, "forbidden.*Let the service account"),
        (None, ("idleTimeout: 0", "idleTimeout: soon"), {}, InputError, "Correct cluster.manifest"),
        (None, ("", ""), {"namespace": "default"}, CloudmapError, "No operator"),
    ],
)
def test_faults_are_named(plane, tmp_path, monkeypatch, account, change, settings, error, message):
    path = write_manifest(tmp_path, {"cluster": {"idleSeconds": 0}})
    path.write_text(path.read_text().replace(*change))
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig(account)))
    # A short cluster.timeout could run out before a slow API server has answered.
    monkeypatch.setattr(kubernetes, "OPERATOR_SHARE", 0.002)
    place = {"manifest": path, "address": f"tcp://127.0.0.1:{free_port()}"}
    with (
        session("s3://unused/out", kind="kubernetes", **place, **settings) as own,
        pytest.raises(error, match=message),
    ):
        own.map("any", abs, [1])
    assert plane.kubectl("get", "daskclusters", "--all-namespaces", "-o", "name").stdout == ""


def test_the_gateway_makes_restricted_pods_from_its_values(plane):
    from dask_gateway_server.backends.kubernetes import KubeClusterConfig
    from dask_gateway_server.backends.kubernetes.controller import KubeController
    from dask_gateway_server.utils import FrozenAttrDict
    from traitlets.config import Config

    values = yaml.safe_load((ROOT / "deploy" / "gateway.values.yaml").read_text())["gateway"]
    exec(values["extraConfig"]["cloudmap"], {"c": (c := Config())})
    backend, options = values["backend"], c.Backend.cluster_options
    chosen = options.get_configuration(options.parse_options({"worker_cores": 3}), None)
    for role in ("scheduler", "worker"):
        chosen[f"{role}_extra_pod_config"] = backend[role]["extraPodConfig"]
        chosen[f"{role}_extra_container_config"] = backend[role]["extraContainerConfig"]
    config = KubeClusterConfig(config=c, environment=backend["environment"], **chosen).to_dict()
    controller = KubeController(gateway_instance="test", api_url="http://127.0.0.1/api")
    for role in ("scheduler", "worker"):
        pod = controller.make_pod(NAMESPACE, "a", FrozenAttrDict(config), role == "worker")
        done = plane.dry_run(as_pod(pod["spec"]))
        assert done.returncode == 0, done.stderr
        assert pod["spec"]["containers"][0]["args"][:2] == ["dask", role]
    assert "--nthreads 3" in " ".join(pod["spec"]["containers"][0]["args"])
