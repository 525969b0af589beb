"""Small seeded runs of benchmarks/simulation.py's cases. Bounds allow for their fewer draws."""

import pytest

from benchmarks.simulations import classes as cases
from benchmarks.simulations.in_use import (
    conformal_coverage,
    drift_alarms,
    false_segments,
)
from benchmarks.simulations.numbers import regression_coverage, regression_verdicts
from benchmarks.simulations.related_tables import RELATED
from benchmarks.simulations.splits import forward_wins, honest_scores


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


def test_diff_seldom_tells_equals_apart_and_often_others():
    assert max(cases.called_different(40, 210).values()) <= 0.1
    assert min(cases.called_different(10, 700, (0.85, 0.7)).values()) >= 0.8


def test_the_intervals_and_verdicts_of_a_number_hold():
    assert min(regression_coverage(200, 200, "Student's t, 5").values()) >= 0.9
    assert max(regression_verdicts(200, 350, "Student's t, 3").values()) <= 0.09


def test_sets_and_intervals_cover_as_often_as_was_asked():
    for share in conformal_coverage(4, 1000, 0.9, "svm").values():
        assert share == pytest.approx(0.9, abs=0.02)


def test_a_sound_model_seldom_has_a_weak_segment():
    assert max(false_segments(30, 1000).values()) <= 0.07


def test_drift_is_seldom_seen_where_there_is_none_and_a_rise_is_caught():
    for batch in (1, 30, 3000):
        assert drift_alarms(20, 1000, batch)["any"] <= 0.1
    assert drift_alarms(10, 1000, 500, rise=1.3)["price"] == 1


@pytest.mark.parametrize("kind", RELATED)
def test_related_rows_are_noticed_and_the_interval_holds_on_new_ones(kind):
    found = honest_scores(4, 1, RELATED[kind])
    assert found["noticed"] == 1
    assert found["held"] >= 0.75 > found["held at random"]


def test_on_forward_folds_half_the_error_beats_the_baseline_and_noise_does_not():
    for case, share in forward_wins(50, 1, 300).items():
        assert share <= 0.06 if case.startswith("shuffled") else share >= 0.9
