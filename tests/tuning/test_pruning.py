from dataclasses import replace

import pytest

from tests.support.fitting import complete, context_of, mixed_table, trial
from trialbook.families.parameters import AUTO
from trialbook.families.stepwise import MAX_STEPS
from trialbook.tuning.pruning import screening_bar
from trialbook.tuning.records import OUT_OF_TIME, TrialRecord


@pytest.fixture(scope="module")
def small():
    return context_of(mixed_table(1500))


@pytest.fixture(scope="module")
def large():
    return context_of(mixed_table(20_000))


def logistic(context, c, **job):
    return trial(context, "logistic", complete("logistic", {"C": c}), **job)[0]


def test_a_hopeless_trial_stops_after_two_folds_with_an_estimate(small):
    leader, whole = logistic(small, 1), logistic(small, 1e-3)
    pruned = logistic(small, 1e-3, leader=leader)
    assert (pruned.state, pruned.cv_metrics) == ("pruned", {})
    assert pruned.fold_scores["log_loss"] == pytest.approx(whole.fold_scores["log_loss"][:2])
    assert pruned.score == pytest.approx(whole.score, rel=0.05)


def test_a_better_trial_is_never_pruned(small):
    assert logistic(small, 1, leader=logistic(small, 1e-3)).state == "complete"


def test_a_hopeless_booster_stops_before_its_best_round(small):
    params = complete("xgboost", {"eta": 0.2, "max_depth": 1}) | {"rounds": AUTO}
    whole, _ = trial(small, "xgboost", params)
    leader = replace(whole, score=0.1, fold_scores={"log_loss": [0.1] * 5})
    pruned, held = trial(small, "xgboost", params, leader=leader)
    assert (pruned.state, held) == ("pruned", None)
    assert pruned.params["rounds"] < whole.params["rounds"] / 2


def test_on_a_large_table_a_sample_stops_poor_trials_and_passes_good_ones(large):
    leader = logistic(large, 0.01, screened=True)
    job = {"leader": leader, "screened": True, "screening_bar": leader.screening_loss}
    poor, good = logistic(large, 1e-3, **job), logistic(large, 1, **job)
    assert (poor.state, poor.fold_scores) == ("pruned", {})
    assert "sample of 2,800 rows" in poor.reason
    assert poor.score > leader.score
    assert good.state == "complete"
    assert good.score == pytest.approx(logistic(large, 1).score)


def test_a_small_table_is_not_sampled(small):
    assert logistic(small, 1, screened=True).screening_loss is None


@pytest.mark.parametrize(("leading", "bar"), [(0.1, 0.1), (0.2, 0.2), (0.4, 0.2)])
def test_the_bar_is_the_leaders_loss_or_the_second_lowest(leading, bar):
    records = {loss: TrialRecord("pruned", screening_loss=loss) for loss in (0.4, None, 0.1, 0.2)}
    assert screening_bar(records[leading], list(records.values())) == bar


def test_a_trial_past_its_deadline_is_pruned(small):
    record = logistic(small, 1, seconds=0)
    assert (record.state, record.reason, record.score) == ("pruned", OUT_OF_TIME, None)


def test_boosting_ends_where_classes_can_be_separated_though_the_loss_still_falls():
    table = mixed_table(600, classes=2)
    table[["size [cm]", "noise"]] = table[["size [cm]", "noise"]].round().clip(-1, 1)
    table["label"] = (table["size [cm]"] + table["noise"]) % 2
    params = complete("xgboost", {"eta": 0.3, "min_child_weight": 0}) | {"rounds": AUTO}
    record, _ = trial(context_of(table[["size [cm]", "noise", "label"]]), "xgboost", params)
    assert record.score < 0.01
    assert record.params["rounds"] < MAX_STEPS
