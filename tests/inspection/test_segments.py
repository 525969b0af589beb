import re

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, recall_score

from benchmarks.simulations.churn import customers
from tests.support.fitting import trained
from trialbook.inspection.lift import cost_by_threshold, lift_table
from trialbook.inspection.segments import segment_scores, weak_segments


def test_a_segment_that_fails_more_than_the_model_expects_is_named():
    later = customers(3000, seed=1)
    lost = (later["contract"] == "two years") & (np.arange(3000) % 3 == 0)
    later["churn"] = later["churn"].mask(lost, "yes")
    segments = weak_segments(trained(customers(3000), "logistic", test_data=later))
    assert segments[0].value == "two years"
    assert re.search(
        r"Where contract is two years, it misses \d+ of \d+ rows whose churn is “yes”",
        segments[0].words,
    )


def test_the_rows_that_a_sound_model_flags_are_no_weak_segment():
    """Nearly all false alarms are on monthly contracts, as the model's probabilities say."""
    assert weak_segments(trained(customers(6000), "logistic")) == []


def test_each_segment_is_scored_as_scikit_learn_scores_its_rows():
    rows = customers()
    evaluated = trained(rows, "logistic")
    test = rows.iloc[evaluated.split.test].assign(
        said=evaluated.task.own_labels(evaluated.test.predicted)
    )
    found = segment_scores(evaluated, ["region", "price"])
    assert sum(each["rows"] for each in found) == 2 * len(test)
    for each in found[:3]:
        own, metrics = test[test["region"] == each["value"]], each["metrics"]
        assert metrics["test_accuracy"] == pytest.approx(accuracy_score(own["churn"], own["said"]))
        assert metrics["test_recall"] == pytest.approx(
            recall_score(own["churn"], own["said"], pos_label="yes")
        )
        assert (
            metrics["test_accuracy_low"] < metrics["test_accuracy"] < metrics["test_accuracy_high"]
        )


def test_lift_and_the_cost_at_each_threshold_are_plain_counts():
    evaluated = trained(customers(1000), "logistic", cost="fn=500,fp=50")
    test, chance = evaluated.test, evaluated.test.outputs[:, 1]
    top = test.labels[np.argsort(-chance)[:30]]
    assert lift_table(test)["lift"].iloc[0] == pytest.approx(top.mean() / test.labels.mean())
    curve = cost_by_threshold(test, evaluated.task.costs).set_index("threshold")["cost"]
    said = chance >= 0.3
    assert curve[0.3] == pytest.approx(
        np.mean(500 * test.labels * ~said + 50 * (1 - test.labels) * said)
    )
