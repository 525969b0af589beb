"""The class that costs, thresholds and scorers are about."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from tests.support.fitting import trained
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.precedent import Precedent
from trialbook.settings import Settings


def payments(rare="fraud", common="ok", rows=1500):
    random = np.random.default_rng(4)
    is_rare = random.random(rows) < 0.08
    amount = random.normal(1.5 * is_rare)
    return pd.DataFrame({"amount": amount, "kind": np.where(is_rare, rare, common)})


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        ("fraud", "ok", "fraud"),
        ("spam", "ham", "spam"),
        ("F", "M", "F"),
        ("1", "2", "1"),
        ("0", "1", "1"),
        ("'-1'", "'1'", "'1'"),
        ("No", "Yes", "Yes"),
        ("FALSE", "TRUE", "TRUE"),
        ("nein", "ja", "ja"),
        ("not paid", "Paid", "Paid"),
    ],
)
def test_it_is_the_rarer_class_unless_the_labels_say_otherwise(rare, common, positive):
    task = prepare_dataset(payments(rare, common, 200), Settings()).task
    assert task.classes[task.positive] == positive


def test_an_earlier_runs_class_stays_the_positive_one():
    dataset = prepare_dataset(payments(rows=200), Settings(), Precedent(positive="ok"))
    assert (dataset.task.positive_class, dataset.settings.positive) == ("ok", None)


def test_the_cost_of_a_miss_is_that_of_the_rare_class():
    test = trained(payments(), "logistic", cost="fn=500,fp=5").test
    assert test.class_scores()["recall"][0] > 0.9


@pytest.mark.parametrize(
    "metric",
    [
        reference.get_scorer("average_precision"),
        reference.average_precision_score,
        reference.make_scorer(reference.average_precision_score, response_method="predict_proba"),
    ],
)
def test_scikit_learns_scorers_follow_it(metric):
    evaluated = trained(payments(0, 1, 400), "logistic", positive=0, metric=metric)
    test = evaluated.test
    expected = reference.average_precision_score(test.labels == 0, test.outputs[:, 0])
    assert evaluated.metrics["test_average_precision_score"] == pytest.approx(expected)
    highs = [
        value for name, value in evaluated.metrics.items() if "precision" in name and "high" in name
    ]
    assert highs[0] == highs[1]


@pytest.mark.parametrize("make", [partial, reference.make_scorer])
def test_a_scorer_that_names_its_own_label_keeps_it(make):
    metric = make(reference.recall_score, pos_label=1)
    evaluated = trained(payments(0, 1, 400), "logistic", positive=0, metric=metric)
    assert evaluated.metrics["test_recall_score"] == evaluated.test.class_scores()["recall"][1]


def missed_and_false(y_true, y_pred):
    return np.mean((y_true != y_pred) * np.where(y_true == "fraud", 9, 1))


@pytest.mark.parametrize("metric", ["f1", "jaccard", "matthews_corrcoef", missed_and_false])
def test_a_threshold_is_tuned_for_a_metric_of_labels(metric):
    assert 0.04 < trained(payments(), "logistic", metric=metric).metrics["threshold"] < 0.35


@pytest.mark.parametrize("metric", ["recall", "precision", "neg_brier_score", "roc_auc_ovr"])
def test_none_is_tuned_where_it_would_be_absurd_or_idle(metric):
    task = prepare_dataset(payments(rows=200), Settings.of({"metric": metric})).task
    assert not task.needs_folds
