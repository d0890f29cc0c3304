import json
import types

import pytest

from cloudmap.cluster import progress
from cloudmap.cluster.progress import Bars, JsonLines


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")


def shown_at_the_end(capsys, done, stage="ingest"):
    """Closing draws the bars once more, so this does not depend on when they refresh."""
    with Bars() as bars:
        bars.expect(stage, 4)
        for _ in range(done):
            bars.advance(stage)
    return capsys.readouterr().err


def test_a_terminal_shows_the_tasks_and_the_time_left(terminal, capsys):
    shown = shown_at_the_end(capsys, 1)
    assert all(words in shown for words in ("ingest", "1/4", " left"))


def test_no_time_is_guessed_before_a_task_has_ended(terminal, capsys):
    shown = shown_at_the_end(capsys, 0)
    assert "0/4" in shown
    assert "left" not in shown


def test_a_log_gets_no_bars(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    assert "\x1b" not in shown_at_the_end(capsys, 1)


def test_no_time_is_guessed_for_a_stage_that_adds_tasks(terminal, capsys):
    shown = shown_at_the_end(capsys, 1, "derive")
    assert all(words in shown for words in ("1/4", "so far"))
    assert "left" not in shown


@pytest.mark.parametrize(
    ("stage", "outlook", "left"), [("fit", ", about 60 s left", 60), ("derive", " so far", None)]
)
def test_a_log_tells_the_time_left_where_it_is_known(monkeypatch, capsys, stage, outlook, left):
    log = JsonLines()
    log.expect(stage, 4)
    later = log._counts[stage].start + 20
    monkeypatch.setattr(progress, "time", types.SimpleNamespace(monotonic=lambda: later))
    log.advance(stage)
    line = json.loads(capsys.readouterr().err)
    assert (line["message"], line["seconds_left"]) == (f"{stage}: 1 of 4 tasks{outlook}", left)
