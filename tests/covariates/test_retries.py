"""The errors are those that the real S3 client raises on a server that fails."""

import http.server
import re
import threading

import pytest
import s3fs

from cloudmap.covariates import retries
from cloudmap.covariates.remote import Workers
from cloudmap.errors import InputError, LostResultError, StoreError


class Failing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if status := int(re.search(r"\d{3}", self.path)[0]):
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def failing():
    """Reading the key N gets the status N, and 0 a closed connection."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fs = s3fs.S3FileSystem(
            endpoint_url=f"http://127.0.0.1:{server.server_port}",
            config_kwargs={"retries": {"total_max_attempts": 1}},
        )
        fs.retries = 1
        yield fs
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "raised", "tries"),
    [
        (0, StoreError, 3),
        (429, StoreError, 3),
        (500, StoreError, 3),
        (503, StoreError, 3),
        (403, PermissionError, 1),
        (404, FileNotFoundError, 1),
    ],
)
def test_only_a_passing_fault_is_tried_again(failing, monkeypatch, status, raised, tries):
    monkeypatch.setattr(retries, "PAUSES", (0, 0))
    calls = []
    with pytest.raises(raised):
        retries.persist(lambda: calls.append(0) or failing.cat_file(f"bucket/{status:03}"))
    assert len(calls) == tries


@pytest.mark.parametrize("error", [InputError("bad"), LostResultError("gone"), OSError(28, "full")])
def test_a_lasting_fault_is_not(error):
    assert not retries.is_transient(error)
    error.__cause__ = ConnectionResetError()
    assert retries.is_transient(error) == isinstance(error, OSError)


def test_a_task_on_a_worker_is_tried_again(client, tmp_path):
    def flaky(marker):
        if not marker.exists():
            marker.touch()
            raise ConnectionResetError
        return "done"

    assert Workers(client).map("flaky", flaky, [tmp_path / "tried"]) == ["done"]
