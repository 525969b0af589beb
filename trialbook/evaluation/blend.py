"""A blend: p = Σ_m w_m p_m, with weights that are at least 0 and sum to 1."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from trialbook.tasks.classification.probabilities import EPSILON
from trialbook.tasks.out_of_fold import OutOfFold

_PRIOR_ROWS = 0.1  # each member starts with this many rows in its favour
_SMALLEST_WEIGHT = 0.02


def blend(members: Sequence[OutOfFold]) -> tuple[np.ndarray, OutOfFold]:
    """The weights, and predictions to judge them by: each fold at the other folds' weights."""
    first = members[0]
    of_label = [  # for each fold, (rows, members): the probability given to the true class
        np.column_stack([each.probabilities[fold][np.arange(len(y)), y] for each in members])
        for fold, y in enumerate(first.labels)
    ]
    mixed = []
    for fold in range(len(of_label)):
        others = np.vstack([of_label[other] for other in first.others(fold)])
        weights = _weights(others, len(others))
        mixed.append(np.tensordot(weights, [each.probabilities[fold] for each in members], 1))
    return _weights(np.vstack(of_label), first.distinct_rows), replace(first, probabilities=mixed)


def _weights(of_label: np.ndarray, rows: int) -> np.ndarray:
    """The least log loss, pulled towards equal weights as far as the rows are few."""
    of_label, prior = of_label.clip(EPSILON), _PRIOR_ROWS / rows

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = softmax(point)
        mixed = of_label @ weights
        earned = weights * (of_label.T @ (1 / mixed)) / len(mixed) + prior
        value = -np.log(mixed).mean() - prior * np.log(weights).sum()
        return value, weights * earned.sum() - earned

    start = np.zeros(of_label.shape[1])
    bounds, precision = [(-10, 10)] * len(start), {"ftol": 1e-10, "gtol": 1e-7}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision)
    weights = softmax(best.x)
    weights[weights < _SMALLEST_WEIGHT] = 0
    return weights / weights.sum()
