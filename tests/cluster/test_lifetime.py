import threading

import pytest

from cloudmap.cluster import lifetime
from cloudmap.cluster.lifetime import Lifetime, in_background
from cloudmap.errors import CloudmapError
from tests.cluster.processes import eventually


def test_a_release_that_fails_is_reported_and_stops_no_other():
    notes, released = [], []
    own = Lifetime(notes.append)
    own.hold(lambda: "first", released.append)
    own.hold(lambda: 0, lambda zero: 1 / zero, "Cluster a")
    own.hold(lambda: "last", released.append)
    own.close()
    assert released == ["last", "first"]
    assert [note.partition(" (")[0] for note in notes] == ["Cluster a could not be shut down"]
    with pytest.raises(CloudmapError, match="has ended"):
        own.hold(lambda: released.append("late"), print)
    assert "late" not in released


def test_a_cluster_that_is_granted_after_the_end_is_still_released(monkeypatch):
    monkeypatch.setattr(lifetime, "CLOSING_SECONDS", 0.05)
    notes, released, asked, granted = [], [], threading.Event(), threading.Event()
    own = Lifetime(notes.append)
    in_background(lambda: own.hold(lambda: asked.set() or granted.wait(), released.append))
    asked.wait()
    own.close()
    assert "unanswered" in notes[0]
    granted.set()
    assert eventually(lambda: released) == [True]
