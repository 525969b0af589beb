"""The fitted form of every linear family."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from trialbook.families.family import AdditivePredictor
from trialbook.families.parameters import CATEGORY_ENCODING, NUMBER_ENCODING, count
from trialbook.features.encoder import Matrix
from trialbook.tasks.classification.probabilities import (
    from_one_vs_one,
    from_one_vs_rest,
    pairs,
    softmax,
    two_columns,
)

DEGREE = count(1, high=10)
LINEAR_OPTIONS = {"category_encoding": CATEGORY_ENCODING, "number_encoding": NUMBER_ENCODING}


@dataclass
class LinearPredictor(AdditivePredictor):
    """scores = x · weightsᵀ + intercepts, with a row of `weights` for each of `sub_models`."""

    strategy: str  # ovr, ovo or softmax; for a number, identity
    n_classes: int
    weights: np.ndarray  # (sub-models, features)
    intercepts: np.ndarray  # (sub-models,)

    is_centred = False

    def scores(self, x: Matrix) -> np.ndarray:
        return x @ self.weights.T + self.intercepts

    def outputs(self, x: Matrix) -> np.ndarray:
        return self.link(self.scores(x))

    def link(self, margins: np.ndarray) -> np.ndarray:
        if self.strategy == "ovr":
            return from_one_vs_rest(margins)
        if self.strategy == "ovo":
            return from_one_vs_one(margins, self.n_classes)
        return margins if self.strategy == "identity" else softmax(two_columns(margins))

    def contributions(self, x: Matrix, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
        by_group = [x @ groups.multiply(each[:, None]).tocsr() for each in self.weights]
        values = np.stack(
            [each.toarray() if sparse.issparse(each) else each for each in by_group], axis=1
        )
        return values, np.tile(self.intercepts, (x.shape[0], 1))

    @property
    def leaves(self) -> float:
        """A vote is no smooth function of the margins."""
        return math.inf if self.strategy == "ovo" and self.n_classes > 2 else 0

    @property
    def sub_models(self) -> list[tuple[int, int | None]]:
        """The class that a high score stands for, and its opponent: None for all the rest."""
        if self.strategy == "ovo" or len(self.weights) < self.n_classes:
            return [(j, i) for i, j in pairs(self.n_classes)]
        return [(k, None) for k in range(self.n_classes)]
