import numpy as np
import pytest

from tests.support.prediction_fixtures import decided, task_for
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.threshold import best_threshold


@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_is_the_one_that_theory_gives(positive, guessed):
    labels, p = guessed(100_000, shift=-3)
    share = np.mean(labels == positive)
    found = best_threshold(labels, p, None, METRICS["balanced_accuracy"], positive)
    assert found == pytest.approx(share, abs=0.02)
    assert best_threshold(labels, p, None, METRICS["accuracy"], positive) == pytest.approx(
        0.5, abs=0.05
    )


def test_where_many_thresholds_are_as_good_a_half_is_kept():
    labels = np.arange(100) % 2
    assert best_threshold(labels, np.eye(2)[labels], None, METRICS["f1_macro"], 1) == 0.5


def test_only_a_label_metric_on_two_classes_tunes_it(guessed, folded):
    two, three = folded(*guessed(500, shift=-2)), folded(*guessed(500, 3))
    tuned = [name for name, metric in METRICS.items() if decided(two, metric, 1).threshold]
    assert tuned == ["accuracy", "balanced_accuracy", "f1_macro"]
    assert decided(three, METRICS["f1_macro"], None).threshold is None


def test_no_fold_is_scored_at_its_own_best_threshold(guessed, folded):
    """Luck would lift the mean of noise above a half."""
    metric, scores = METRICS["balanced_accuracy"], []
    for seed in range(40):
        held = folded(guessed(100, seed=seed)[0], guessed(100, seed=seed + 100)[1])
        scores += task_for(metric, 1).fold_scores(held)[metric.name]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.025)
