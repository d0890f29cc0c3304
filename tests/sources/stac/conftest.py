import pytest

from tests.sources.stac import server


@pytest.fixture(scope="module")
def api():
    with server.serve() as running:
        yield running
