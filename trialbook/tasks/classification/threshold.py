"""The decision threshold for two classes, and which of a user's metrics it is tuned for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from trialbook.tasks.classification.influence import weight_from
from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.metric import Metric

_LOG_ODDS = np.linspace(-12, 12, 481)
_SMOOTHING = 0.25  # of the log odds' spread, or of 1 if that is less
_SCORER_STEP = 10  # a scorer takes a millisecond a call, so it gets steps of 0.5 in the log odds

# Confusion matrices here have the negative class first: [[tn, fp], [fn, tp]].
_EXAMPLE = np.array([[11.0, 2.0], [3.0, 5.0]])
_ALL_POSITIVE = np.array([[0.0, 13.0], [0.0, 8.0]])
_ONE_POSITIVE = np.array([[13.0, 0.0], [7.0, 1.0]])


def best_threshold(
    labels: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray | None,
    metric: Metric,
    positive: int,
) -> float:
    """Find the probability of `positive` from which predicting it gives the best label metric.

    The metric is smoothed over nearby thresholds, since its own peak is a matter of a few rows.
    """
    assert metric.of_confusion
    odds = logit(probabilities[:, positive].clip(1e-9, 1 - 1e-9))
    tried = _LOG_ODDS[:: metric.threshold_step]
    confusions = np.empty((len(tried), 2, 2))
    for side, rows in enumerate((labels != positive, labels == positive)):
        own = np.ones(rows.sum()) if weights is None else weights[rows]
        above = weight_from(tried, odds[rows], own)
        confusions[:, side] = np.column_stack([own.sum() - above, above])
    scores = -metric.sign * metric.of_confusion(confusions)
    defined = np.isfinite(scores)
    if not defined.any():
        return 0.5
    scores = np.interp(_LOG_ODDS, tried, np.where(defined, scores, scores[defined].min()))
    width = _SMOOTHING * min(odds.std(), 1) / (_LOG_ODDS[1] - _LOG_ODDS[0])
    scores = gaussian_filter1d(scores, max(width, 0.1), mode="nearest")
    best = _LOG_ODDS[scores >= scores.max() - 1e-9]
    return round(float(expit(best[np.abs(best).argmin()])), 8)


def with_tuned_threshold(metric: Metric, positive: int) -> Metric:
    """Mark a scorer for tuning, if it judges the predicted labels and weighs both mistakes.

    Recall and precision do not: each is perfect at a threshold that nobody wants.
    """
    score = partial(_score_of_confusion, metric, positive)
    if not np.isclose(score(_EXAMPLE), score(_EXAMPLE, sureness=0.5)):
        return metric
    extremes = [score(_ALL_POSITIVE), score(_ONE_POSITIVE), score(_EXAMPLE)]
    if np.isclose(extremes, metric.perfect).any():
        return metric
    if metric.name in _FORMULAS and np.isclose(_FORMULAS[metric.name](_EXAMPLE), score(_EXAMPLE)):
        return replace(metric, of_confusion=_FORMULAS[metric.name])
    return replace(metric, of_confusion=partial(_scores, score), threshold_step=_SCORER_STEP)


def _scores(score: Callable[[np.ndarray], float], confusions: np.ndarray) -> np.ndarray:
    distinct, positions = np.unique(confusions, axis=0, return_inverse=True)
    return np.array([score(confusion) for confusion in distinct])[positions]


def _score_of_confusion(
    metric: Metric, positive: int, confusion: np.ndarray, sureness: float = 0.9
) -> float:
    """Score made-up rows that have this confusion matrix, by counts or else by weights."""
    cells = confusion.ravel().clip(0)
    classes = np.array([1 - positive, positive])
    labels = classes[[0, 0, 1, 1]]
    predicted = classes[[0, 1, 0, 1]]
    outputs = np.where(predicted[:, None] == [0, 1], sureness, 1 - sureness)
    rows = ClassPredictions(labels, outputs, predicted, positive)
    if (cells % 1).any():
        return metric(replace(rows, weights=cells))
    return metric(rows.take(np.arange(4).repeat(cells.astype(int))))


def _f1(confusion: np.ndarray) -> np.ndarray:
    found = 2 * confusion[..., 1, 1]
    return found / (found + confusion[..., 0, 1] + confusion[..., 1, 0]).clip(1e-300)


def _matthews(confusion: np.ndarray) -> np.ndarray:
    margins = confusion.sum(axis=-1).prod(axis=-1) * confusion.sum(axis=-2).prod(axis=-1)
    return np.linalg.det(confusion) / np.sqrt(margins.clip(1e-9))


# The commonest scorers, for all thresholds at once.
_FORMULAS = {"f1": _f1, "f1_score": _f1, "matthews_corrcoef": _matthews}
