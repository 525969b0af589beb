"""A user's own metric, and weighted rows, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from benchmarks.simulations.churn import customers, houses
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.predictions import ClassPredictions


def caught(y_true, y_pred):
    return ((y_true == "yes") & (y_pred == "yes")).sum() / (y_true == "yes").sum()


def brier(y_true, y_prob):
    return np.mean((y_prob - (y_true == "yes")) ** 2)


@pytest.mark.parametrize(
    ("metric", "key", "sign"),
    [
        ("matthews_corrcoef", "matthews_corrcoef", -1),
        ("neg_brier_score", "neg_brier_score", -1),
        ("recall", "recall", -1),
        (reference.make_scorer(reference.recall_score, pos_label="yes"), "recall_score", -1),
        (caught, "caught", -1),
        (brier, "brier", 1),
    ],
)
def test_a_scorer_or_a_function_is_scored_with_an_interval(metric, key, sign):
    evaluated = trained(customers(300), "logistic", metric=metric)
    test = evaluated.test
    squares = reference.brier_score_loss(test.labels, test.outputs[:, 1])
    expected = {
        "matthews_corrcoef": reference.matthews_corrcoef(test.labels, test.predicted),
        "neg_brier_score": -squares,
        "brier": squares,
    }.get(key, reference.recall_score(test.labels, test.predicted))
    low, value, high = (evaluated.metrics[f"test_{key}{end}"] for end in ("_low", "", "_high"))
    assert low < value == pytest.approx(expected)
    assert value < high
    assert evaluated.task.metric.sign == sign


def test_a_function_may_name_types_that_only_a_type_checker_imports():
    def missed(y_true: Labels, y_pred: Labels):  # noqa: F821
        return np.mean(y_true != y_pred)

    metrics = trained(customers(300), "logistic", metric=missed).metrics
    assert metrics["test_missed"] == pytest.approx(1 - metrics["test_accuracy"])


def test_the_jackknife_gives_a_scorer_an_interval_as_wide_as_the_formulas():
    metrics = trained(houses(), "linear", metric="neg_mean_absolute_error").metrics
    by_jackknife, by_formula = (
        metrics[f"test_{name}_high"] - metrics[f"test_{name}_low"]
        for name in ("neg_mean_absolute_error", "mae")
    )
    assert by_jackknife == pytest.approx(by_formula, rel=0.25)


def test_a_scorer_of_the_other_task_is_refused():
    with pytest.raises(InputError, match="cannot score this regression"):
        trained(houses(), "linear", metric="neg_log_loss")


@pytest.mark.parametrize("classes", [2, 3])
def test_weighted_metrics_are_scikit_learns(classes, guessed):
    labels, p = guessed(300, classes)
    weights, said = np.random.default_rng(0).exponential(size=300), p.argmax(axis=1)
    answers = ClassPredictions(labels, p, said, 1 if classes == 2 else None, weights=weights)
    ranked = (np.eye(classes)[labels], p) if classes > 2 else (labels, p[:, 1])
    given = {"sample_weight": weights}
    assert {name: metric(answers) for name, metric in METRICS.items()} == pytest.approx(
        {
            "log_loss": reference.log_loss(labels, p, **given),
            "accuracy": reference.accuracy_score(labels, said, **given),
            "balanced_accuracy": reference.balanced_accuracy_score(labels, said, **given),
            "f1_macro": reference.f1_score(labels, said, average="macro", **given),
            "roc_auc": reference.roc_auc_score(*ranked, **given),
            "average_precision": reference.average_precision_score(*ranked, **given),
        }
    )
    for metric in METRICS.values():
        assert np.ptp(metric.interval(answers)) > np.ptp(
            metric.interval(replace(answers, weights=None))
        )
