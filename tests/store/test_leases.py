import time

import pytest

from cloudmap.errors import LostResultError
from cloudmap.store import leases
from cloudmap.store.folder import Folder
from cloudmap.store.leases import Lease, attempts


@pytest.fixture
def output(tmp_path):
    return Folder(str(tmp_path))


def test_live_leases_see_each_other_until_they_end(output):
    with Lease(output, "run") as run:
        with Lease(output, "clean") as cleaning:
            assert [other.kind for other in run.others() + cleaning.others()] == ["clean", "run"]
        assert run.others() == []
    assert attempts(output) == []


def test_a_lease_that_is_not_renewed_expires_and_its_holder_learns_of_it(output, monkeypatch):
    with Lease(output, "run") as lease:
        lease.confirm()
        later = time.time() + leases.LIFE + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert not attempts(output)[0].live
        with pytest.raises(LostResultError, match="lapsed"):
            lease.confirm()
        lease.confirm()
        assert attempts(output)[0].live


def test_only_the_last_failure_is_kept_and_it_holds_no_signature(output):
    for number in (1, 2):
        time.sleep(0.002)
        with pytest.raises(OSError, match="failed"), Lease(output, "run"):
            raise OSError(f"https://host/{number}?sig=SECRET failed")
    assert [(a.state, a.error) for a in attempts(output)] == [("failed", "https://host/2 failed")]
