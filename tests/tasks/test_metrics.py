import re
from itertools import permutations

import numpy as np
import pytest
from sklearn import metrics as reference

from trialbook.cli.main import parsers
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS


def answers_of(labels, probabilities, positive=None):
    return ClassPredictions(np.array(labels), probabilities, probabilities.argmax(axis=1), positive)


def test_the_help_names_every_metric():
    words = re.findall(r"\w+", parsers()[1]["search"].format_help())
    assert {*METRICS, *REGRESSION_METRICS} <= {*words}


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (3, None), (7, None)])
def test_metrics_are_scikit_learns(classes, positive, ties, guessed):
    labels, p = guessed(200, classes, shift=-1)
    if ties:
        p = np.ceil(p * 4) / np.ceil(p * 4).sum(axis=1, keepdims=True)
    answers = answers_of(labels, p, positive)
    ranked = (np.eye(classes)[labels], p) if classes > 2 else (labels == positive, p[:, positive])
    expected = {
        "log_loss": reference.log_loss(labels, p),
        "accuracy": reference.accuracy_score(labels, answers.predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, answers.predicted),
        "f1_macro": reference.f1_score(labels, answers.predicted, average="macro"),
        "roc_auc": reference.roc_auc_score(*ranked),
        "average_precision": reference.average_precision_score(*ranked),
    }
    assert {name: metric(answers) for name, metric in METRICS.items()} == pytest.approx(expected)
    assert (answers.confusion == reference.confusion_matrix(labels, answers.predicted)).all()


def test_a_class_with_no_rows_counts_only_where_it_is_predicted():
    answers = answers_of([0, 0, 1, 1], np.eye(4)[[0, 2, 1, 1]])
    assert METRICS["balanced_accuracy"](answers) == 0.75
    assert METRICS["f1_macro"](answers) == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert METRICS["roc_auc"](answers) == 0.875


def test_a_certain_mistake_has_a_finite_loss():
    labels, p = [0, 1], np.eye(2)[[0, 0]]
    assert METRICS["log_loss"](answers_of(labels, p)) == pytest.approx(
        reference.log_loss(labels, p)
    )


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_a_ranking_of_one_class_is_undefined(name):
    assert np.isnan(METRICS[name](answers_of([1, 1], np.eye(2), 1)))


def test_guessings_average_precision_is_the_mean_over_all_orders():
    labels, metric = [1, 1, 0, 0, 0], METRICS["average_precision"]
    orders = [np.array(order) / 5 for order in permutations(range(5))]
    each = [answers_of(labels, np.column_stack([1 - p, p]), 1) for p in orders]
    assert metric.of_guessing(each[0]) == pytest.approx(np.mean([metric(one) for one in each]))


def test_no_way_of_guessing_exceeds_guessings_macro_f1(guessed):
    labels, p = guessed(20_000, 3, shift=2)
    rng, metric = np.random.default_rng(1), METRICS["f1_macro"]
    ways = [np.bincount(labels) / len(labels), [1 / 3] * 3, [0, 0, 1]]
    scores = [
        metric(ClassPredictions(labels, p, rng.choice(3, len(labels), p=way))) for way in ways
    ]
    assert max(scores) == pytest.approx(metric.of_guessing(answers_of(labels, p)), abs=0.01)
