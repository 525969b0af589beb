import pytest
from optuna.distributions import FloatDistribution, IntDistribution

from trialbook.families.parameters import Range
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tuning.edges import range_edges
from trialbook.tuning.records import StudySummary, TrialRecord

WIDE = FloatDistribution(0.01, 100, log=True)


def edges(scores, distribution=WIDE, metric="log_loss", ranges=None):
    """`scores` is by value, the winner first."""
    trials = [TrialRecord("complete", sampled={"C": c}, score=each) for c, each in scores.items()]
    study = StudySummary(
        "logistic", METRICS[metric], trials, {"C": distribution}, trials[0], METRICS["log_loss"]
    )
    return [notice.message for notice in range_edges(study, ranges or {})]


@pytest.mark.parametrize(
    ("scores", "metric"),
    [
        ({95: 0.30, 80: 0.301, 5: 0.35}, "log_loss"),
        ({0.011: 0.30, 1: 0.35}, "log_loss"),
        ({95: 0.9, 5: 0.8}, "accuracy"),
    ],
)
def test_a_score_that_improves_up_to_an_end_is_reported(scores, metric):
    (message,) = edges(scores, metric=metric)
    assert "edge of the range searched, 0.01 to 100" in message


def test_quiet_inside_the_range_and_on_a_plateau():
    assert edges({10: 0.30, 95: 0.35, 0.1: 0.4}) == []
    assert edges({95: 0.300, 5: 0.301, 0.1: 0.4}) == []


def test_quiet_where_nothing_lies_beyond():
    assert edges({1: 0.3, 5: 0.4}, IntDistribution(1, 10)) == []
    assert edges({95: 0.3, 5: 0.4}, ranges={"C": Range(0.01, 100.0, log=True)}) == []
