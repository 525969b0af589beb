"""Predictions of classes. `labels` and `predicted` are positions in the classes."""

from dataclasses import dataclass

import numpy as np

from trialbook.tasks.predictions import Predictions


@dataclass(frozen=True, eq=False)
class ClassPredictions(Predictions):
    positive: int | None = None  # for two classes

    @property
    def counts(self) -> np.ndarray:
        """The confusion matrix in rows of the table, with true classes in its rows."""
        return self._tally(None)

    @property
    def confusion(self) -> np.ndarray:
        """The same, with each row counted by its weight."""
        return self._tally(None if self.weights is None else self.shares * len(self))

    @property
    def ranked_classes(self) -> list[int]:
        """The classes whose probabilities are judged as rankings."""
        present = np.flatnonzero(np.bincount(self.labels, self.shares)).tolist()
        if len(present) < 2:
            return []
        return present if self.positive is None else [self.positive]

    def class_scores(self) -> dict[str, np.ndarray]:
        """As in scikit-learn, a score with nothing to divide by is 0."""
        confusion = self.confusion
        right = confusion.diagonal()
        present = confusion.sum(axis=1)
        said = confusion.sum(axis=0)
        scores = {
            "precision": right / said.clip(1e-300),
            "recall": right / present.clip(1e-300),
            "f1": 2 * right / (present + said).clip(1e-300),
            "test_rows": self.counts.sum(axis=1),
        }
        if self.covered is not None and self.sizes is not None:
            for name, values in (("coverage", self.covered), ("set_size", self.sizes)):
                sums = np.bincount(self.labels, self.shares * len(self) * values, len(present))
                scores[name] = sums / np.where(present > 0, present, np.nan)
        return scores

    def _tally(self, weights: np.ndarray | None) -> np.ndarray:
        k = self.outputs.shape[1]
        return np.bincount(self.labels * k + self.predicted, weights, k * k).reshape(k, k)
