"""Predictions on the folds' held rows: the only evidence on which anything is chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trialbook.data.split import other_folds


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Lists have an entry a fold, pass after pass."""

    labels: list[np.ndarray]
    outputs: list[np.ndarray]
    per_pass: int
    weights: list[np.ndarray] | None = None

    def others(self, fold: int) -> list[int]:
        return other_folds(fold, self.per_pass, len(self.labels))

    def pooled(self, folds: Sequence[int] | None = None) -> "Pooled":
        """Join the rows of these folds, or of all."""
        chosen = range(len(self.labels)) if folds is None else folds

        def joined(by_fold: list[np.ndarray]) -> np.ndarray:
            return np.concatenate([by_fold[fold] for fold in chosen])

        weights = joined(self.weights) if self.weights else None
        return Pooled(joined(self.labels), joined(self.outputs), weights)

    @property
    def distinct_rows(self) -> int:
        return sum(len(labels) for labels in self.labels[: self.per_pass])

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "OutOfFold":
        return replace(self, outputs=[function(outputs) for outputs in self.outputs])


class Pooled(NamedTuple):
    labels: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray | None


def mean_score(fold_scores: Sequence[float]) -> float:
    """Give the mean over the folds where the metric is defined."""
    defined = [score for score in fold_scores if not np.isnan(score)]
    return float(np.mean(defined)) if defined else np.nan
