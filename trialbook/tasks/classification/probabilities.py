"""Scores → probabilities. Arrays are (rows, classes); every function is stable at any score."""

from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

EPSILON = float(np.finfo(float).eps)

# The most rows on which a single number such as a sharpness is fitted.
FITTING_ROWS = 20_000


def softmax(scores: np.ndarray) -> np.ndarray:
    shifted = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shifted / shifted.sum(axis=1, keepdims=True)


def log_sigmoid(scores: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -scores)


def safe_log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, EPSILON))


def row_losses(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's log loss."""
    return -safe_log(probabilities[np.arange(len(labels)), labels])


def two_columns(scores: np.ndarray) -> np.ndarray:
    """Class scores, from the single column of log odds that a two-class model gives."""
    scores = scores.reshape(len(scores), -1)
    return np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores


def from_one_vs_rest(scores: np.ndarray) -> np.ndarray:
    """p_k = sigmoid(s_k) / Σ_j sigmoid(s_j)."""
    return softmax(two_columns(scores) if scores.shape[1] == 1 else log_sigmoid(scores))


def pairs(n_classes: int) -> list[tuple[int, int]]:
    return [(i, j) for i in range(n_classes) for j in range(i + 1, n_classes)]


def votes(duels: np.ndarray, n_classes: int) -> np.ndarray:
    """Duels won by each class, plus under a third of a vote for its margins, to break ties.

    `duels` is (rows, pairs): the score of j against i, for each (i, j) of `pairs`.
    """
    won, margins = np.zeros((2, n_classes, len(duels)))
    for score, (i, j) in zip(duels.T, pairs(n_classes), strict=True):
        won[i] += score <= 0
        won[j] += score > 0
        margins[i] -= score
        margins[j] += score
    return (won + margins / (3 * (np.abs(margins) + 1))).T


def from_one_vs_one(duels: np.ndarray, n_classes: int) -> np.ndarray:
    """p_k ∝ 1 / (1 + Σ_j odds of j against k), which is exact when the duels agree.

    Where they disagree so far that the vote's winner would not come first, it trades
    probabilities with the class that would: the likeliest class is always the elected one.
    """
    against = np.zeros((n_classes, len(duels)))
    for score, (i, j) in zip(duels.T, pairs(n_classes), strict=True):
        against[i] = np.logaddexp(against[i], score)
        against[j] = np.logaddexp(against[j], -score)
    result = softmax(-against.T)
    rows = np.arange(len(duels))
    elected = votes(duels, n_classes).argmax(axis=1)
    first = result.argmax(axis=1)
    result[rows, elected], result[rows, first] = result[rows, first], result[rows, elected]
    return result


def fit_sharpness(
    scores: np.ndarray,
    labels: np.ndarray,
    rows: int,
    typical: float = 1,
    weights: np.ndarray | None = None,
) -> float:
    """The s at which softmax(s · scores) has the least log loss.

    A log-normal prior around `typical` keeps s finite where the classes are separated. It is
    weighed against `rows`, the number of distinct rows, since repeated folds repeat them.
    """
    step = -(-len(labels) // FITTING_ROWS)
    scores = scores[::step]
    labels = labels[::step]
    below_top = scores - scores.max(axis=1, keepdims=True)
    mean = partial(np.average, weights=None if weights is None else weights[::step] + 1e-12)
    of_label = mean(below_top[np.arange(len(labels)), labels])

    def loss(log_ratio: float) -> float:
        s = typical * np.exp(log_ratio)
        return mean(np.log(np.exp(s * below_top).sum(axis=1))) - s * of_label + log_ratio**2 / rows

    best = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 1e-3})
    return round(float(typical * np.exp(best.x)), 4)
