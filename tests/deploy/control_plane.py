"""A real Kubernetes control plane on loopback: etcd, API server, controllers and the Dask operator.

It has no node, so pods stay pending. ``ControlPlane.start`` runs a pod's command as a process.
"""

import base64
import contextlib
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import dask_kubernetes
import trustme
import yaml

from tests.cluster.processes import BIN, ROOT, eventually, running, tool
from tests.ports import free_port

NAMESPACE = "soil"
"""Enforces the restricted Pod Security Standard, and is the only one that the operator watches."""
CHART = ROOT / "deploy" / "chart"
CRDS = Path(dask_kubernetes.__file__).parent / (
    "operator/deployment/helm/dask-kubernetes-operator/crds"
)


def helm(folder, *arguments, values, kubeconfig=os.devnull):
    required = {"image": {"repository": "cloudmap", "tag": "test"}, "job": {"url": "s3://b/j.toml"}}
    homes = dict.fromkeys(["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"], str(folder))
    return subprocess.run(
        [tool("kubernetes", "helm"), *arguments, CHART, f"--namespace={NAMESPACE}", "--values=-"],
        input=yaml.safe_dump(required | values),
        env=os.environ | homes | {"KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
    )


@dataclass(frozen=True)
class ControlPlane:
    folder: Path
    port: int

    def kubeconfig(self, account=None, namespace=NAMESPACE):
        """The administrator's, or one with a real token of a service account."""
        token = self.kubectl("create", "token", account).stdout.strip() if account else "admin"
        authority = base64.b64encode((self.folder / "ca.pem").read_bytes()).decode()
        server = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority-data": authority,
        }
        context = {"cluster": "test", "user": "test", "namespace": namespace}
        path = self.folder / f"kubeconfig-{account}-{namespace}"
        if not path.exists():
            content = {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "test",
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": "test", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": context}],
            }
            path.write_text(json.dumps(content))
        return path

    def kubectl(self, *arguments, text=None, check=True):
        places = [f"--kubeconfig={self.kubeconfig()}", f"--cache-dir={self.folder / 'cache'}"]
        done = subprocess.run(
            [tool("kubernetes", "kubectl"), *places, *arguments],
            input=text,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def dry_run(self, text):
        """Warnings count, since that is how Pod Security judges a Job's template."""
        options = ["--dry-run=server", "--warnings-as-errors", "--validate=strict", "--filename=-"]
        return self.kubectl("create", *options, text=text, check=False)

    def get(self, kinds, selector=""):
        listed = self.kubectl("get", kinds, "--output=json", f"--selector={selector}")
        return json.loads(listed.stdout)["items"]

    def install(self, release, values):
        done = helm(self.folder, "install", release, values=values, kubeconfig=self.kubeconfig())
        assert done.returncode == 0, done.stderr

    def pod(self, selector):
        (pod,) = eventually(lambda: self.get("pods", selector))
        return pod

    def start(self, pod, folder, ip, env, **options):
        """Do a kubelet's part: variables, a working folder, and a token if the pod is to have one.

        There is no cluster DNS, so a service's name in a variable becomes ``ip``, as all pods' is.
        """
        (container,) = pod["spec"]["containers"]
        folder.mkdir()
        fields = {f"metadata.{key}": value for key, value in pod["metadata"].items()}
        fields["status.podIP"] = ip
        variables = {
            own["name"]: re.sub(r"[\w.-]+\.svc\.cluster\.local", ip, own["value"])
            if "value" in own
            else fields[own["valueFrom"]["fieldRef"]["fieldPath"]]
            for own in container["env"]
        }
        mounts = {own["name"]: own["mountPath"] for own in container["volumeMounts"]}
        variables["KUBECONFIG"] = os.devnull
        for volume in pod["spec"]["volumes"]:
            if "configMap" in volume and mounts[volume["name"]] == container["workingDir"]:
                stored = self.kubectl("get", "configmap", volume["configMap"]["name"], "-o", "json")
                for name, text in json.loads(stored.stdout)["data"].items():
                    (folder / name).write_text(text)
            elif volume["name"].startswith("kube-api-access"):
                variables["KUBECONFIG"] = str(self.kubeconfig(pod["spec"]["serviceAccountName"]))
        command = [
            re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], word)
            for word in container["command"]
        ]
        path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        return running(command, folder / "log", env | variables | path, **options)


@contextlib.contextmanager
def serve(folder):
    plane = ControlPlane(folder, free_port())
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    issued.private_key_pem.write_to_path(folder / "accounts.pem")
    (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    with contextlib.ExitStack() as stack:

        def start(name, *arguments):
            stack.enter_context(
                running([tool("kubernetes", name), *arguments], folder / f"{name}.log")
            )

        start(
            "etcd",
            *("--data-dir=etcd", f"--initial-cluster=default={peers}"),
            *(f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
        )
        start(
            "kube-apiserver",
            *(f"--etcd-servers={clients}", f"--secure-port={plane.port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *("--tls-cert-file=server.pem", "--tls-private-key-file=server.pem"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            "--service-account-key-file=accounts.pem",
            "--service-account-signing-key-file=accounts.pem",
            f"--service-account-issuer=https://127.0.0.1:{plane.port}",
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"),
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        )
        eventually(lambda: plane.kubectl("get", "--raw=/readyz", check=False).returncode == 0)
        plane.kubectl("create", f"--filename={CRDS}")
        # kubectl wait fails at once on a definition that has no status yet.
        established = ("wait", "--for=condition=Established", "crd", "--all")
        eventually(lambda: plane.kubectl(*established, check=False).returncode == 0)
        plane.kubectl("create", "namespace", NAMESPACE)
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        plane.kubectl("label", "namespace", NAMESPACE, *levels)
        start(
            "kube-controller-manager",
            *(f"--kubeconfig={plane.kubeconfig()}", "--secure-port=0", "--leader-elect=false"),
            "--controllers=garbagecollector,job,deployment,replicaset,serviceaccount",
        )
        operator = [BIN / "kopf", "run", "--module=dask_kubernetes.operator.controller"]
        stack.enter_context(
            running(
                [*operator, "--standalone", f"--namespace={NAMESPACE}"],
                folder / "operator.log",
                {"KUBECONFIG": str(plane.kubeconfig())},
            )
        )
        eventually(lambda: plane.get("serviceaccounts"))
        yield plane
