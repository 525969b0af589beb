"""Small seeded runs of benchmarks/simulation.py's cases. Bounds allow for their fewer draws."""

import pytest

from tests.support import simulations as cases


@pytest.mark.parametrize(("rows", "grouped"), [(45, False), (1000, False), (200, True)])
def test_intervals_cover_the_truth(rows, grouped):
    covered = cases.coverage(500 if rows == 45 else 300, rows, grouped)
    assert 0.91 <= covered["accuracy"] <= 0.98
    assert min(covered.values()) >= 0.89


def test_an_equal_is_seldom_called_worse():
    assert max(cases.called_worse(50, 105, [0.8, 0.8]).values()) <= 0.06


def test_a_clearly_worse_learner_is_caught():
    assert min(cases.called_worse(30, 500, [0.85, 0.7]).values()) >= 0.8


def test_noise_seldom_beats_the_baseline_and_a_signal_does():
    metrics = ["log_loss", "f1_macro", "average_precision"]
    assert max(cases.beats_baseline(17, 350, metrics).values()) <= 0.06
    assert min(cases.beats_baseline(3, 350, metrics, signal=0.8).values()) == 1


def test_new_speakers_score_much_lower_and_the_warning_says_so(tables):
    found = cases.new_speakers(4, tables / "Vowel.csv")
    assert found["by speaker"] < found["at random"] - 0.15
    assert (found["warned at random"], found["warned by speaker"]) == (1, 0)
