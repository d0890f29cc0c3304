import pytest

from cloudmap.store.catalog import latest_run
from tests import minio
from tests.faults import processes, proxy
from tests.faults.trials import Trials
from tests.jobs import small_job_file
from tests.ports import free_port


@pytest.fixture(scope="module")
def trials(tmp_path_factory, s3):
    s3.mkdir("faults")
    s3.put(
        f"{small_job_file(tmp_path_factory.mktemp('job')).parent}/", "faults/job/", recursive=True
    )
    with processes.Cluster() as cluster:
        yield Trials("s3://faults/job/cloudmap.toml", "s3://faults", cluster)


@pytest.mark.parametrize(
    ("seed", "victim", "stage"),
    [(12, "worker", "predict"), (4, "scheduler", "derive"), (17, "client", "publish")],
)
def test_a_killed_process_changes_no_map(trials, seed, victim, stage):
    assert trials.kill(seed) == (victim, stage, victim != "worker")


def test_a_run_outlasts_a_restart_of_the_store(trials, restart_minio):
    trials.interrupt("predict", lambda: restart_minio(pause=2))


def test_a_run_outlasts_one_request_in_ten_failing(trials, monkeypatch):
    port, failures = free_port(), processes.CONTEXT.Value("i", 0)
    flaky = processes.start(proxy.serve, port, minio.ADDRESS, 0, failures)
    through = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_S3_ENDPOINT": f"127.0.0.1:{port}",
    }
    try:
        with processes.Cluster(through) as cluster:
            monkeypatch.setattr(trials, "cluster", cluster)
            output = trials.output()
            assert trials.finish(trials.start(output, environment=through), output) == 0
    finally:
        flaky.kill()
    assert latest_run(output)
    assert failures.value > 30
