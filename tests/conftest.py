"""Fixtures for every test: real data, a real S3 server, and an environment that reaches no cloud."""

import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import minio

os.environ.update(minio.ENVIRONMENT)
for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
    os.environ.pop(name, None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets (``data/``) and jobs (``cases/``), which keep their own licences."""
    folder = Path(os.environ.get("CLOUDMAP_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the real data sets are absent: set CLOUDMAP_TEST_DATA to their folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def restart_minio(tmp_path_factory):
    with minio.serve(tmp_path_factory.mktemp("minio")) as restart:
        yield restart


@pytest.fixture(scope="session")
def s3(restart_minio):
    """An s3fs file system on a MinIO server."""
    import s3fs

    return s3fs.S3FileSystem(use_listings_cache=False)


@pytest.fixture
def bucket(s3):
    """The s3:// URL of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3.mkdir(name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def client():
    """A cluster of two worker processes, shared so that its start is paid once."""
    from cloudmap.cluster.local import local_client

    with local_client(2) as client:
        yield client


@pytest.fixture
def job_file(tmp_path):
    """The path of a small job, with inputs of its own that a test may change."""
    from tests.jobs import small_job_file

    return small_job_file(tmp_path / "job")
