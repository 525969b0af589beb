"""Predictions on the folds' held rows: the only evidence on which anything is chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trialbook.data.split import other_folds


class Pooled(NamedTuple):
    labels: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Lists have an entry a fold, pass after pass."""

    labels: list[np.ndarray]
    outputs: list[np.ndarray]
    per_pass: int
    weights: list[np.ndarray] | None = None
    forward: bool = False  # each fold is a later period than the one before

    def others(self, fold: int) -> list[int]:
        return other_folds(fold, self.per_pass, len(self.labels))

    def pooled(self, folds: Sequence[int] | None = None) -> Pooled:
        chosen = range(len(self.labels)) if folds is None else folds

        def joined(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate([parts[fold] for fold in chosen])

        weights = joined(self.weights) if self.weights else None
        return Pooled(joined(self.labels), joined(self.outputs), weights)

    @property
    def distinct_rows(self) -> int:
        return sum(len(labels) for labels in self.labels[: self.per_pass])

    @property
    def fold_of_rows(self) -> np.ndarray:
        """Each pooled row's fold."""
        return np.arange(len(self.labels)).repeat([len(labels) for labels in self.labels])

    @property
    def periods(self) -> np.ndarray | None:
        """Each pooled row's period, where the folds are forward."""
        return self.fold_of_rows if self.forward else None

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> OutOfFold:
        return replace(self, outputs=[function(outputs) for outputs in self.outputs])


def mean_score(fold_scores: Sequence[float]) -> float:
    """Give the mean over the folds where the metric is defined."""
    defined = [score for score in fold_scores if not np.isnan(score)]
    return float(np.mean(defined)) if defined else np.nan
