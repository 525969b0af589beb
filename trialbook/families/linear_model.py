"""The fitted form of every linear family."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from trialbook.families.family import AdditivePredictor
from trialbook.families.fold_data import FoldData
from trialbook.families.losses import Loss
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
        values = []
        for weights in self.weights:
            by_group = x @ groups.multiply(weights[:, None]).tocsr()
            values.append(by_group.toarray() if sparse.issparse(by_group) else by_group)
        return np.stack(values, axis=1), np.tile(self.intercepts, (x.shape[0], 1))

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


def slope_limits(directions: np.ndarray, models: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the least and greatest slopes under --monotone, as (models, features).

    Of two classes' own scores, the first must move the other way.
    """
    signs = np.outer([-1, 1][-models:], directions)
    return np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)


def minimise(loss: Loss, l2: float, data: FoldData, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Find one model's slopes and intercept by L-BFGS, for what scikit-learn cannot fit: bound
    slopes, or the pinball loss. `l2` is the penalty on half the squared slopes."""
    from scipy import optimize

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        (value,), (gradient,) = loss(weights[None])
        slopes = np.append(weights[:-1], 0)
        return value + l2 / 2 * slopes @ slopes, gradient + l2 * slopes

    bounds = None
    if data.directions is not None:
        (low,), (high,) = slope_limits(np.append(data.directions, 0), 1)
        bounds = optimize.Bounds(low, high)
    start = np.zeros(loss.shape[1])
    options = {"maxiter": steps, "ftol": 1e-8}
    best = optimize.minimize(
        penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return best[None, :-1], best[-1:]
