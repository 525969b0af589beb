import sys

import pytest

from trialbook.runtime.progress import Progress, say


def work(seconds_a_step, steps):
    now = 0.0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tqdm.std.time", lambda: now)
        with Progress("Searching", "trial") as progress:
            for step in range(1, steps + 1):
                now += seconds_a_step
                progress.at(step, steps)
            say("Done.")


def test_short_work_shows_no_bar(capsys):
    work(0.01, 10)
    assert capsys.readouterr().err == "Done.\n"


def test_a_log_file_gets_a_few_whole_lines(capsys):
    work(1, 300)
    *bars, last = capsys.readouterr().err.removesuffix("\n").split("\n")
    assert last == "Done."
    assert 5 <= len(bars) <= 12
    assert all(line.startswith("Searching:") and "\r" not in line for line in bars)


def test_a_terminal_gets_one_line_redrawn(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    work(1, 300)
    shown = capsys.readouterr().err
    assert shown.count("\rSearching:") >= 300
    assert shown.count("\n") == 1
