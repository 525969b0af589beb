"""The metrics. `labels` and `predicted` are positions in the classes; a class with no rows
among `labels` is left out of a mean over classes, and an undefined metric is NaN.

A search scores every fold of every trial, where scikit-learn's checks of its input would cost
more than a small fit. The tests hold each metric to scikit-learn's value.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialbook.tasks.classification.probabilities import row_losses


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers on some rows, beside the truth."""

    labels: np.ndarray
    probabilities: np.ndarray  # (rows, classes)
    predicted: np.ndarray
    positive: int | None = None  # for two classes

    @property
    def confusion(self) -> np.ndarray:
        """True classes in rows."""
        k = self.probabilities.shape[1]
        return np.bincount(self.labels * k + self.predicted, minlength=k * k).reshape(k, k)

    @property
    def ranked_classes(self) -> list[int]:
        """The classes whose probabilities are judged as rankings."""
        present = np.unique(self.labels).tolist()
        if len(present) < 2:
            return []
        return present if self.positive is None else [self.positive]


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


def log_loss(answers: Predictions) -> float:
    return float(row_losses(answers.labels, answers.probabilities).mean())


def roc_auc(answers: Predictions) -> float:
    """The mean over classes of the chance that a row of the class outranks a row outside it."""

    def area(inside: np.ndarray, scores: np.ndarray) -> float:
        return share_below(scores[inside], scores[~inside]).mean()

    return _mean_over_classes(answers, area)


def average_precision(answers: Predictions) -> float:
    """The mean over classes of the precision at each of the class's own rows."""

    def mean_precision(inside: np.ndarray, scores: np.ndarray) -> float:
        own = scores[inside]
        return (count_from(own, own) / count_from(own, scores)).mean()

    return _mean_over_classes(answers, mean_precision)


def share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each score, the share of the others that are lower, with ties as halves."""
    others = np.sort(others)
    return (others.searchsorted(scores) + others.searchsorted(scores, "right")) / (2 * len(others))


def count_from(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each score, how many of the others are at least as high."""
    return len(others) - np.sort(others).searchsorted(scores)


def _mean_over_classes(
    answers: Predictions, of: Callable[[np.ndarray, np.ndarray], float]
) -> float:
    each = [of(answers.labels == k, answers.probabilities[:, k]) for k in answers.ranked_classes]
    return float(np.mean(each)) if each else np.nan


# On these two metrics, guessing scores higher than giving every row the same answer.


def _f1_of_guessing(answers: Predictions) -> float:
    """The most that guessing can expect, which it does by guessing at the class shares."""
    return 1 / len(np.unique(answers.labels))


def _precision_of_guessing(answers: Predictions) -> float:
    """The expected average precision of a random order, which exceeds the share on few rows."""

    def expected(inside: np.ndarray, _: np.ndarray) -> float:
        n, m = len(inside), inside.sum()
        return (m - 1 + (n - m) * np.mean(1 / np.arange(1, n + 1))) / (n - 1)

    return _mean_over_classes(answers, expected)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    of_probabilities: Callable[[Predictions], float] | None = None
    of_confusion: Callable[[np.ndarray], np.ndarray] | None = None  # set for a label metric
    sign: int = -1  # sign × the metric is a loss: lower is better
    of_guessing: Callable[[Predictions], float] | None = None  # where that beats the baseline

    def __call__(self, answers: Predictions) -> float:
        if self.of_confusion:
            return float(self.of_confusion(answers.confusion))
        assert self.of_probabilities
        return self.of_probabilities(answers)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("log_loss", "log loss", log_loss, sign=1),
        Metric("accuracy", "accuracy", of_confusion=accuracy),
        Metric("balanced_accuracy", "balanced accuracy", of_confusion=balanced_accuracy),
        Metric("f1_macro", "macro F1", of_confusion=f1_macro, of_guessing=_f1_of_guessing),
        Metric("roc_auc", "ROC AUC", roc_auc),
        Metric(
            "average_precision",
            "average precision",
            average_precision,
            of_guessing=_precision_of_guessing,
        ),
    )
}
