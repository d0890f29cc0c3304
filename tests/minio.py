"""A MinIO server on loopback. Its port is chosen at import, so that workers inherit the address."""

import contextlib
import os
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

from tests.ports import free_port
from tests.requirements import unavailable

FETCHED = Path(__file__).parents[1] / ".tools" / "minio" / "bin"

ADDRESS = f"127.0.0.1:{free_port()}"

# Explicit keys and endpoints keep botocore and GDAL away from metadata services and real clouds.
ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret123",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_ENDPOINT_URL": f"http://{ADDRESS}",
    "AWS_S3_ENDPOINT": ADDRESS,
    "AWS_HTTPS": "NO",
    "AWS_VIRTUAL_HOSTING": "FALSE",
    "CPL_MACHINE_IS_GCE": "NO",
    "CPL_GCE_SKIP": "YES",
    "PROJ_NETWORK": "OFF",
}


@contextlib.contextmanager
def serve(folder):
    """Yields a function that kills the server and, after a pause in seconds, starts it again."""
    binary = shutil.which("minio", path=FETCHED) or shutil.which("minio")
    if binary is None:
        unavailable(
            "MinIO is absent: `make test` fetches it where micromamba or conda is installed"
        )
    settings = {
        "MINIO_ROOT_USER": ENVIRONMENT["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": ENVIRONMENT["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    command = [binary, "server", "--address", ADDRESS, "--certs-dir", folder / "certs", "--quiet"]
    servers = []

    def restart(pause=0.0):
        stop()
        time.sleep(pause)
        servers.append(subprocess.Popen([*command, folder / "data"], env=os.environ | settings))
        _wait_until_ready()

    def stop():
        while servers:
            with servers.pop() as server:
                server.kill()

    try:
        restart()
        yield restart
    finally:
        stop()


def _wait_until_ready():
    for _ in range(600):
        with contextlib.suppress(OSError):
            urllib.request.urlopen(f"http://{ADDRESS}/minio/health/cluster", timeout=5).close()
            return
        time.sleep(0.1)
    raise TimeoutError("MinIO did not start")
