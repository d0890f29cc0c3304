import pytest

import cloudmap
from cloudmap.errors import InputError


@pytest.fixture
def load(tmp_path):
    (path := tmp_path / "job.toml").write_text('output = "out"\n[grid]\nlike = "dem.tif"\n')
    return lambda **table: cloudmap.Job.load(path, {"cluster": table}).cluster


@pytest.mark.parametrize(
    "table",
    [
        {"password": "hunter2"},
        {"address": "https://me:hunter2@gateway"},
        {"address": "https://gateway?token=hunter2"},
        {"options": {"environment": {"AWS_SECRET_ACCESS_KEY": "hunter2"}}},
        {"options": {"environment": {"AZURE_STORAGE_CONNECTION_STRING": "hunter2"}}},
        {"options": {"env": ["AWS_SESSION_TOKEN=hunter2"]}},
        {"options": {"env": [{"name": "PC_SDK_SUBSCRIPTION_KEY", "value": "hunter2"}]}},
        {"options": {"id": "AKIA" + "X" * 16, "note": "hunter2"}},
    ],
)
def test_a_credential_is_refused_and_not_shown(load, table):
    with pytest.raises(InputError, match="looks like a credential") as caught:
        load(kind="gateway", **table)
    assert "hunter2" not in str(caught.value)


def test_settings_that_only_point_to_credentials_are_taken(load):
    options = {
        "image": "team/cloudmap@sha256:0a",
        "environment": {"AWS_WEB_IDENTITY_TOKEN_FILE": "/var/run/token", "AWS_REGION": "eu-west-1"},
        "mount_token": True,
        "image_pull_secret": "team",
    }
    assert load(kind="gateway", options=options).options == options


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"address": "tcp://host:8786"}, 'address does not apply to kind = "local"'),
        ({"kind": "address"}, "needs the scheduler"),
        ({"kind": "address", "address": "tcp://h:1", "min_workers": 0}, "does not apply"),
        ({"kind": "kubernetes"}, "needs a DaskCluster"),
        ({"kind": "gateway", "address": "host:80"}, "is a URL"),
        ({"kind": "gateway", "workers": 2, "min_workers": 3}, "more than workers"),
    ],
)
def test_faults(load, table, message):
    with pytest.raises(InputError, match=message):
        load(**table)


def test_any_job_can_be_tried_locally(load):
    assert not load(kind="local", address="https://gateway", options={"cores": 2}).is_remote
