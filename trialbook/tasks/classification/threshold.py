"""The decision threshold for two classes."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from trialbook.tasks.classification.influence import weight_from
from trialbook.tasks.metric import Metric

_LOG_ODDS = np.linspace(-12, 12, 481)
_SMOOTHING = 0.25  # of the log odds' spread, or of 1 if that is less


def best_threshold(
    labels: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray | None,
    metric: Metric,
    positive: int,
) -> float:
    """The probability of `positive` from which predicting it gives the best label metric.

    The metric is smoothed over nearby thresholds, since its own peak is a matter of a few rows.
    """
    assert metric.of_confusion
    odds = logit(probabilities[:, positive].clip(1e-9, 1 - 1e-9))
    confusions = np.empty((len(_LOG_ODDS), 2, 2))
    for side, rows in enumerate((labels != positive, labels == positive)):
        own = np.ones(rows.sum()) if weights is None else weights[rows]
        above = weight_from(_LOG_ODDS, odds[rows], own)
        confusions[:, side] = np.column_stack([own.sum() - above, above])
    width = _SMOOTHING * min(odds.std(), 1) / (_LOG_ODDS[1] - _LOG_ODDS[0])
    scores = gaussian_filter1d(metric.of_confusion(confusions), max(width, 0.1), mode="nearest")
    best = _LOG_ODDS[scores >= scores.max() - 1e-9]
    return round(float(expit(best[np.abs(best).argmin()])), 8)
