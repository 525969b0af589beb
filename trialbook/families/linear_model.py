"""The fitted form of both kinds of logistic regression."""

from dataclasses import dataclass

import numpy as np

from trialbook.families.family import Predictor
from trialbook.families.parameters import count
from trialbook.features.preparation import Matrix
from trialbook.tasks.classification.probabilities import (
    from_one_vs_one,
    from_one_vs_rest,
    pairs,
    softmax,
    two_columns,
)

DEGREE = count(1, high=10)


@dataclass
class LinearPredictor(Predictor):
    """scores = x · weightsᵀ + intercepts, with a row of `weights` for each of `sub_models`."""

    strategy: str
    n_classes: int
    weights: np.ndarray  # (sub-models, features)
    intercepts: np.ndarray  # (sub-models,)

    def scores(self, x: Matrix) -> np.ndarray:
        return x @ self.weights.T + self.intercepts

    def probabilities(self, x: Matrix) -> np.ndarray:
        if self.strategy == "ovr":
            return from_one_vs_rest(self.scores(x))
        if self.strategy == "ovo":
            return from_one_vs_one(self.scores(x), self.n_classes)
        return softmax(two_columns(self.scores(x)))

    @property
    def sub_models(self) -> list[tuple[int, int | None]]:
        """The class that a high score stands for, and its opponent: None for all the rest."""
        if self.strategy == "ovo" or len(self.weights) == 1:
            return [(j, i) for i, j in pairs(self.n_classes)]
        return [(k, None) for k in range(self.n_classes)]
