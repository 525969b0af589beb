"""Predictions on the folds' held rows: the only evidence on which anything is chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialbook.models.model import Decision
from trialbook.tasks.classification.metrics import METRICS, Metric, Predictions
from trialbook.tasks.classification.threshold import best_threshold


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Lists have an entry a fold, pass after pass."""

    labels: list[np.ndarray]
    probabilities: list[np.ndarray]
    per_pass: int

    def others(self, fold: int) -> list[int]:
        """The other folds of a fold's pass, which share no held row with it."""
        start = fold - fold % self.per_pass
        stop = min(start + self.per_pass, len(self.labels))
        return [each for each in range(start, stop) if each != fold]

    def pooled(self, folds: Sequence[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
        folds = range(len(self.labels)) if folds is None else folds
        labels = np.concatenate([self.labels[fold] for fold in folds])
        return labels, np.concatenate([self.probabilities[fold] for fold in folds])

    @property
    def distinct_rows(self) -> int:
        return sum(len(labels) for labels in self.labels[: self.per_pass])

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "OutOfFold":
        return replace(self, probabilities=[function(each) for each in self.probabilities])

    def scores(self, metric: Metric, positive: int | None) -> dict[str, list[float]]:
        """Each fold's log loss, accuracy and `metric`.

        Where a threshold is to be tuned, each fold is judged at the one that the others chose.
        """
        answers = self._answers(metric, positive)
        names = dict.fromkeys(["log_loss", "accuracy", metric.name])
        return {name: [METRICS[name](each) for each in answers] for name in names}

    def scores_by_chance(self, metric: Metric, positive: int | None) -> list[float]:
        """Of the baseline's predictions: each fold's score, or that of guessing if it is better."""
        return [(metric.of_guessing or metric)(each) for each in self._answers(metric, positive)]

    def _answers(self, metric: Metric, positive: int | None) -> list[Predictions]:
        answers = []
        for fold, (labels, held) in enumerate(zip(self.labels, self.probabilities, strict=True)):
            threshold = None
            if positive is not None and metric.of_confusion and (others := self.others(fold)):
                threshold = best_threshold(*self.pooled(others), metric, positive)
            predicted = Decision(None, positive, threshold).labels(held)
            answers.append(Predictions(labels, held, predicted, positive))
        return answers


def mean_score(fold_scores: Sequence[float]) -> float:
    """The mean over the folds where the metric is defined."""
    defined = [score for score in fold_scores if not np.isnan(score)]
    return float(np.mean(defined)) if defined else np.nan
