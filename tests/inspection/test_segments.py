import re

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, recall_score

from benchmarks.simulations.churn import customers
from tests.support.fitting import trained
from trialbook.inspection.lift import cost_by_threshold, lift_table
from trialbook.inspection.segments import segment_scores, weak_segments


def test_a_segment_where_a_class_is_always_missed_is_named():
    rows = customers(6000)
    lost = (rows["contract"] == "two years") & (np.arange(6000) % 5 == 0)
    rows["churn"] = np.where(rows["contract"] == "two years", "no", rows["churn"])
    found = weak_segments(trained(rows.assign(churn=rows["churn"].mask(lost, "yes")), "logistic"))
    (words,) = (each.words for each in found if each.value == "two years")
    assert re.search(
        r"Where contract is two years, it misses \d+ of \d+ rows whose churn is “yes”", words
    )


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
