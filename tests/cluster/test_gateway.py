"""A real dask-gateway-server, whose workers hold only the job policy of infra/aws on MinIO."""

import http.client
import http.server
import json
import os
import signal
import sys
import threading
import time
import types
import urllib.request

import numpy as np
import pytest
import rasterio
import rioxarray
import stackstac
import xarray as xr
from dask_gateway import BasicAuth

import cloudmap
from cloudmap.cluster.gateway import _Gateway
from cloudmap.errors import CloudmapError, InputError
from tests import jobs, minio
from tests.cluster import identities
from tests.cluster.processes import BIN, DASK, eventually, running
from tests.cluster.sessions import session
from tests.ports import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the server is installed on Linux")
BUCKET = "s3://gateway"
BLAS_KERNELS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
CONFIGURATION = """
from dask_gateway_server.options import Integer, Options, Select

c.DaskGateway.address = "127.0.0.1:{inner}"
c.Proxy.address = "127.0.0.1:{port}"
c.DaskGateway.backend_class = "dask_gateway_server.backends.local.UnsafeLocalBackend"
c.LocalBackend.clusters_directory = "{folder}/clusters"
c.SimpleAuthenticator.password = "open-sesame"
c.ClusterConfig.worker_cmd = [*{dask}, "worker", "--host", "127.0.0.1", "--no-nanny"]
c.ClusterConfig.environment = {environment}
c.ClusterConfig.adaptive_period = 0.3
# Beyond the tests' patience, so that only cloudmap can have ended a cluster.
c.UnsafeLocalBackend.cluster_start_timeout = c.UnsafeLocalBackend.worker_start_timeout = 900
SCHEDULERS = {{
    "sound": [*{dask}, "scheduler"],
    "hanging": [{dask}[0], "-c", "import time; time.sleep(900)"],
}}
c.Backend.cluster_options = Options(
    Integer("worker_cores", default=1, min=1, max=2),
    Select("profile", list(SCHEDULERS)),
    handler=lambda own: {{"worker_cores": own.worker_cores, "scheduler_cmd": SCHEDULERS[own.profile]}},
)
"""


@pytest.fixture(scope="module")
def server(s3, tmp_path_factory):
    s3.mkdir(BUCKET)
    folder, port = tmp_path_factory.mktemp("gateway"), free_port()
    # Other BLAS kernels round otherwise, and a Gateway's workers inherit no variables.
    kernels = {name: os.environ[name] for name in BLAS_KERNELS if name in os.environ}
    environment = minio.ENVIRONMENT | kernels | identities.limited_to("job", BUCKET)
    (folder / "config.py").write_text(
        CONFIGURATION.format(
            inner=free_port(), port=port, dask=DASK, environment=environment, folder=folder
        )
    )
    address = f"http://127.0.0.1:{port}"
    with running([BIN / "dask-gateway-server", "-f", "config.py"], folder / "log", gently=True):
        eventually(lambda: urllib.request.urlopen(f"{address}/api/health", timeout=5).read())
        with _Gateway(address, auth=BasicAuth("ada", "open-sesame")) as api:
            yield types.SimpleNamespace(address=address, clusters=api.list_clusters)


@pytest.fixture
def gateway(server, monkeypatch):
    """Signs in, and afterwards fails the test if a cluster was left."""
    monkeypatch.setenv("CLOUDMAP_GATEWAY_USER", "ada")
    monkeypatch.setenv("CLOUDMAP_GATEWAY_PASSWORD", "open-sesame")
    yield server
    eventually(lambda: not server.clusters())


def remote(gateway, **settings):
    return session(f"{BUCKET}/outputs/small", kind="gateway", address=gateway.address, **settings)


def command(gateway, output, *settings):
    """The job's files are at a path that leads each process to its own working folder."""
    quick = [f"{key}={json.dumps(value)}" for key, value in jobs.QUICK.items()]
    cluster = ["cluster.kind=gateway", f"cluster.address={gateway.address}", "cluster.workers=1"]
    every = [f"--set={own}" for own in (*quick, *cluster, f"output={output}", *settings)]
    return ["run", "/proc/self/cwd/cloudmap.toml", "--json", *every]


class Recorder(http.server.BaseHTTPRequestHandler):
    """Passes requests on to MinIO, and keeps the path and the status of each download."""

    def do_GET(self):
        upstream = http.client.HTTPConnection(minio.ADDRESS)
        upstream.request(self.command, self.path, headers=dict(self.headers))
        answer = upstream.getresponse()
        if self.command == "GET":
            self.server.downloads.append((self.path, answer.status))
        self.send_response_only(answer.status)
        for header in answer.getheaders():
            self.send_header(*header)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer.read())
        upstream.close()

    do_HEAD = do_GET


@pytest.fixture
def downloads():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as recorder:
        recorder.downloads = []
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        yield recorder
        recorder.shutdown()


def test_a_job_runs_through_the_gateway_and_consumers_read_it_by_ranges(
    gateway, job_file, client, downloads, monkeypatch
):
    output = f"{BUCKET}/outputs/demo"
    arguments = command(gateway, output, "cluster.min_workers=0", "cluster.options.worker_cores=2")
    done = jobs.command(*arguments, cwd=job_file.parent)
    assert done.returncode == 0, done.stderr
    assert "Uploading /proc/self/cwd/dem.tif" in done.stderr
    run = json.loads(done.stdout)["run"]
    again = jobs.command(*arguments, cwd=job_file.parent)
    assert json.loads(again.stdout)["reused"]
    assert "Starting Gateway cluster" in done.stderr
    assert "Starting Gateway cluster" not in again.stderr
    assert "Uploading" not in again.stderr
    expected = cloudmap.open(cloudmap.run(jobs.load(job_file), client, progress=False))
    xr.testing.assert_equal(cloudmap.open(output), expected)

    consumer = identities.limited_to("consumer", BUCKET)
    fs = identities.file_system(consumer)
    assert json.loads(fs.cat(f"{output}/catalog.json"))["type"] == "Catalog"
    with pytest.raises(PermissionError):
        fs.cat(f"{run}/samples.csv")
    item = json.loads(fs.cat(f"{run}/maps/item.json"))
    for asset in item["assets"].values():
        asset["href"] = f"{run}/maps/{asset['href'].removeprefix('./')}"
    address = f"127.0.0.1:{downloads.server_port}"
    endpoints = {"AWS_S3_ENDPOINT": address, "AWS_ENDPOINT_URL": f"http://{address}"}
    for name, value in (consumer | endpoints).items():
        monkeypatch.setenv(name, value)
    keys = {asset["href"].rpartition("/")[2]: key for key, asset in item["assets"].items()}

    with rasterio.open(f"{run}/maps/ph_0-15cm_mean.tif") as cog:
        window = cog.read(1, window=((10, 30), (20, 50)))
    np.testing.assert_array_equal(window, expected.ph_mean.squeeze()[10:30, 20:50])
    with rioxarray.open_rasterio(f"{run}/maps/ph_0-15cm_sd.tif") as lazy:
        assert lazy.rio.crs == expected.rio.crs
        np.testing.assert_array_equal(lazy.squeeze(), expected.ph_sd.squeeze())
    stack = stackstac.stack(
        [item],
        assets=[keys["soc_0-15cm_q95.tif"]],
        epsg=32633,
        xy_coords="center",
        snap_bounds=False,
        errors_as_nodata=(),
    )
    np.testing.assert_allclose(stack.x, expected.x)
    np.testing.assert_array_equal(stack.squeeze().compute(), expected.soc_q95.squeeze())
    cogs = [(path, status) for path, status in downloads.downloads if path.endswith(".tif")]
    assert len({path for path, _ in cogs}) == 3
    assert {status for _, status in cogs} == {206}


def test_a_fixed_size_and_an_option_take_effect_and_an_error_ends_the_cluster(gateway):
    with remote(gateway, workers=1, options={"worker_cores": 2}) as own:
        assert own.map("any", abs, [-1]) == [1]
        assert own.slots == 2
        assert len(gateway.clusters()) == 1
        with pytest.raises(ValueError, match="non-negative"):
            own.map("fail", time.sleep, [-1])


def test_a_cluster_that_never_starts(gateway, monkeypatch):
    with remote(gateway, timeout=3, options={"profile": "hanging"}) as own:
        # The time is up only once the cluster is there, however slowly the Gateway takes the request.
        late = own._late
        monkeypatch.setattr(own, "_late", lambda waited: gateway.clusters() and late(waited))
        with pytest.raises(CloudmapError, match="did not start within 3 s"):
            own.map("any", abs, [1])
        assert len(gateway.clusters()) == 1


def test_sigterm_while_the_cluster_starts(gateway, job_file):
    arguments = command(gateway, f"{BUCKET}/outputs/stopped", "cluster.options.profile=hanging")
    with running([BIN / "cloudmap", *arguments], job_file.with_name("log")) as process:
        eventually(gateway.clusters)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"worker_core": 1}, "Did you mean 'worker_cores'"), ({"worker_cores": 9}, "<= 2")],
)
def test_options_that_the_gateway_does_not_offer(gateway, options, message):
    with remote(gateway, options=options) as own, pytest.raises(InputError, match=message):
        own.map("any", abs, [1])


def test_a_wrong_password(gateway, monkeypatch):
    monkeypatch.setenv("CLOUDMAP_GATEWAY_PASSWORD", "wrong")
    with remote(gateway) as own, pytest.raises(InputError, match="refused the sign-in"):
        own.map("any", abs, [1])


def test_a_gateway_that_is_down():
    down = types.SimpleNamespace(address=f"http://127.0.0.1:{free_port()}")
    with remote(down) as own, pytest.raises(InputError, match="cannot be reached"):
        own.map("any", abs, [1])
