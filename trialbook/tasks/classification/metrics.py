"""The metrics. `labels` and `predicted` are positions in the classes; a class with no rows
among `labels` is left out of a mean over classes, and an undefined metric is NaN.

A search scores every fold of every trial, where scikit-learn's checks of its input would cost
more than a small fit. The tests hold each metric to scikit-learn's value.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from trialbook.tasks.classification import influence
from trialbook.tasks.classification.influence import share_below, weight_from
from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.classification.probabilities import row_losses
from trialbook.tasks.intervals import share_interval
from trialbook.tasks.metric import Metric

# These three take a confusion matrix, or a stack of them.


def accuracy(confusion: np.ndarray) -> np.ndarray:
    return np.diagonal(confusion, axis1=-2, axis2=-1).sum(axis=-1) / confusion.sum(axis=(-2, -1))


def balanced_accuracy(confusion: np.ndarray) -> np.ndarray:
    return _mean_share(confusion, confusion.sum(axis=-1))


def f1_macro(confusion: np.ndarray) -> np.ndarray:
    """As in scikit-learn, a class counts if it is either present or predicted."""
    return _mean_share(confusion, (confusion.sum(axis=-1) + confusion.sum(axis=-2)) / 2)


def _mean_share(confusion: np.ndarray, totals: np.ndarray) -> np.ndarray:
    shares = np.diagonal(confusion, axis1=-2, axis2=-1) / np.where(totals > 0, totals, 1)
    return shares.sum(axis=-1) / (totals > 0).sum(axis=-1)


def log_loss(answers: ClassPredictions) -> float:
    return answers.mean(row_losses(answers.labels, answers.outputs))


def roc_auc(answers: ClassPredictions) -> float:
    """Average over classes the chance that a row of the class outranks a row outside it."""
    shares = answers.shares

    def area(inside: np.ndarray, scores: np.ndarray) -> float:
        beaten = share_below(scores[inside], scores[~inside], shares[~inside])
        return np.average(beaten, weights=shares[inside])

    return _mean_over_classes(answers, area)


def average_precision(answers: ClassPredictions) -> float:
    """Average over classes the precision at each of the class's own rows."""
    shares = answers.shares

    def mean_precision(inside: np.ndarray, scores: np.ndarray) -> float:
        own = scores[inside]
        weights = shares[inside]
        precision = weight_from(own, own, weights) / weight_from(own, scores, shares).clip(1e-300)
        return np.average(precision, weights=weights)

    return _mean_over_classes(answers, mean_precision)


def _mean_over_classes(
    answers: ClassPredictions, of: Callable[[np.ndarray, np.ndarray], float]
) -> float:
    scores = [of(answers.labels == k, answers.outputs[:, k]) for k in answers.ranked_classes]
    return float(np.mean(scores)) if scores else np.nan


# On these two metrics, guessing scores higher than giving every row the same answer.


def _f1_of_guessing(answers: ClassPredictions) -> float:
    """Give the most that guessing can expect, which it does by guessing at the class shares."""
    return 1 / len(np.unique(answers.labels))


def _precision_of_guessing(answers: ClassPredictions) -> float:
    """Give what a random order can expect, which on few rows exceeds the class's share."""

    def expected(inside: np.ndarray, _: np.ndarray) -> float:
        n = len(inside)
        m = inside.sum()
        return (m - 1 + (n - m) * np.mean(1 / np.arange(1, n + 1))) / (n - 1)

    return _mean_over_classes(answers, expected)


def _of_labels(
    name: str, title: str, function: Callable[[np.ndarray], np.ndarray], **rest: Any
) -> Metric:
    return Metric(
        name,
        title,
        lambda answers: float(function(answers.confusion)),
        of_confusion=function,
        **rest,
    )


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "log_loss",
            "log loss",
            log_loss,
            influence.log_loss_interval,
            influence.of_log_loss,
            "how far the stated probabilities are from what happened; 0 is perfect, and a "
            "confident mistake costs most",
            sign=1,
            perfect=0,
            worst=math.inf,
            row_spread=0.05,
        ),
        _of_labels(
            "accuracy",
            "accuracy",
            accuracy,
            interval_of=share_interval,
            influence=influence.of_accuracy,
            meaning="the share of rows that it gets right",
        ),
        _of_labels(
            "balanced_accuracy",
            "balanced accuracy",
            balanced_accuracy,
            interval_of=influence.by_class_interval,
            influence=influence.of_balanced_accuracy,
            meaning="accuracy if every class were equally common",
        ),
        _of_labels(
            "f1_macro",
            "macro F1",
            f1_macro,
            interval_of=influence.by_class_interval,
            influence=influence.of_f1_macro,
            meaning=(
                "for each class, how well it both finds that class and avoids false alarms, "
                "averaged; 1 is perfect"
            ),
            of_guessing=_f1_of_guessing,
        ),
        Metric(
            "roc_auc",
            "ROC AUC",
            roc_auc,
            influence.by_class_interval,
            influence.of_roc_auc,
            "how often a row of a class gets a higher probability than a row outside it; 0.5 is "
            "guessing",
        ),
        Metric(
            "average_precision",
            "average precision",
            average_precision,
            influence.by_class_interval,
            influence.of_average_precision,
            "how pure the top of the list is, when rows are sorted by probability; 1 is perfect",
            of_guessing=_precision_of_guessing,
        ),
    )
}
