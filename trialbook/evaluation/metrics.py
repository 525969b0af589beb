"""The metrics. `labels` and `predicted` are positions in the classes; a class with no rows
among `labels` is left out of a mean over classes, and an undefined metric is NaN."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

from trialbook.models.probabilities import row_losses


@dataclass(frozen=True, eq=False)
class Answers:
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


def log_loss(answers: Answers) -> float:
    return float(row_losses(answers.labels, answers.probabilities).mean())


def roc_auc(answers: Answers) -> float:
    """The mean over classes of the chance that a row of the class outranks a row outside it."""

    def area(inside: np.ndarray, scores: np.ndarray) -> float:
        return (rankdata(scores)[inside].mean() - (inside.sum() + 1) / 2) / (~inside).sum()

    return _mean_over_classes(answers, area)


def average_precision(answers: Answers) -> float:
    return _mean_over_classes(answers, average_precision_score)


def _mean_over_classes(answers: Answers, of: Callable[[np.ndarray, np.ndarray], float]) -> float:
    each = [of(answers.labels == k, answers.probabilities[:, k]) for k in answers.ranked_classes]
    return float(np.mean(each)) if each else np.nan


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    of_probabilities: Callable[[Answers], float] | None = None
    of_confusion: Callable[[np.ndarray], np.ndarray] | None = None  # set for a label metric
    sign: int = -1  # sign × the metric is a loss: lower is better

    def __call__(self, answers: Answers) -> float:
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
        Metric("f1_macro", "macro F1", of_confusion=f1_macro),
        Metric("roc_auc", "ROC AUC", roc_auc),
        Metric("average_precision", "average precision", average_precision),
    )
}
