import pytest

from cloudmap.cluster.progress import Bars


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")


def shown_at_the_end(capsys, done):
    """Closing draws the bars once more, so this does not depend on when they refresh."""
    with Bars() as bars:
        bars.expect("ingest", 4)
        for _ in range(done):
            bars.advance("ingest")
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
