import pytest

import cloudmap
from tests.jobs import load, small_job_file


@pytest.fixture
def run(client):
    """Runs a job file with quick settings and the given ones."""

    def run(path, until="publish", export=None, **settings):
        return cloudmap.run(
            load(path, **settings), client, until=until, export=export, progress=False
        )

    return run


@pytest.fixture(scope="session")
def finished(tmp_path_factory, client):
    """The job file and the run of the small job at two depths. Tests leave both as they are."""
    path = small_job_file(tmp_path_factory.mktemp("finished"), sites=150)
    # Tiles are split into more tasks for more workers, by default one for each core.
    job = load(path, samples__depths=[[0, 5], [5, 15]], grid__tile=32, cluster__workers=2)
    return path, cloudmap.run(job, client, progress=False)
