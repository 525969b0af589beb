"""Each row's influence on the metrics of classes, and the intervals that are particular to them."""

import numpy as np

from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.classification.probabilities import row_losses
from trialbook.tasks.intervals import share_interval, student, unit_sums
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

# Few rows often miss the rare, costly ones, so the variance of one row of this loss is added.
_UNSEEN_LOSS = 1.5


def log_loss_interval(
    metric: Metric, value: float, answers: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """Log loss is skewed to the right, so the interval is symmetric in its logarithm."""
    assert metric.influence
    sums = unit_sums(metric.influence(answers), units)
    rows = 1 / (answers.shares**2).sum()
    variance = sums @ sums * len(sums) / (len(sums) - 1) + (_UNSEEN_LOSS / rows) ** 2
    spread = np.exp(student(len(sums)) * np.sqrt(variance) / max(value, _UNSEEN_LOSS / rows))
    return float(value / spread), float(max(value, 1 / rows) * spread)


def by_class_interval(
    metric: Metric, value: float, answers: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """A mean over classes is known only as well as its smallest classes allow."""
    totals = np.bincount(answers.labels, answers.shares)
    squares = np.bincount(answers.labels, answers.shares**2)
    counts = totals[totals > 0] ** 2 / squares[totals > 0]
    return share_interval(metric, value, answers, units, len(counts) ** 2 / (1 / counts).sum())


def of_accuracy(answers: ClassPredictions) -> np.ndarray:
    return answers.deviations(answers.labels == answers.predicted)


def of_log_loss(answers: ClassPredictions) -> np.ndarray:
    return answers.deviations(row_losses(answers.labels, answers.outputs))


def of_balanced_accuracy(answers: ClassPredictions) -> np.ndarray:
    labels = answers.labels
    shares = answers.shares
    right = labels == answers.predicted
    totals = np.bincount(labels, shares)
    recall = np.bincount(labels, right * shares) / totals.clip(1e-300)
    return (
        shares * (right - recall[labels]) / totals.clip(1e-300)[labels] / np.count_nonzero(totals)
    )


def of_f1_macro(answers: ClassPredictions) -> np.ndarray:
    confusion = answers.confusion / len(answers)
    true = answers.labels
    said = answers.predicted
    sums = confusion.sum(axis=0) + confusion.sum(axis=1)
    totals = sums.clip(1e-100)
    cost = 2 * confusion.diagonal() / totals**2
    terms = (2 * (true == said) / totals[true] - cost[true] - cost[said]) / np.count_nonzero(sums)
    return answers.deviations(terms)


def of_roc_auc(answers: ClassPredictions) -> np.ndarray:
    """DeLong's terms: the share of the other side's rows that each row is rightly ordered with."""
    terms = np.zeros(len(answers))
    shares = answers.shares
    for k in answers.ranked_classes:
        scores = answers.outputs[:, k]
        inside = answers.labels == k
        for side, sign in ((inside, 1), (~inside, -1)):
            beaten = share_below(scores[side], scores[~side], shares[~side])
            own = shares[side]
            terms[side] += sign * own * (beaten - np.average(beaten, weights=own)) / own.sum()
    return terms / len(answers.ranked_classes)


def of_average_precision(answers: ClassPredictions) -> np.ndarray:
    """A row moves the precision at each of the class's rows below it, and may add its own."""
    terms = np.zeros(len(answers))
    shares = answers.shares
    for k in answers.ranked_classes:
        scores = answers.outputs[:, k]
        inside = answers.labels == k
        order = np.argsort(scores[inside])
        own = scores[inside][order]
        weights = shares[inside][order]
        found = weight_from(own, scores, shares).clip(1e-100)
        precision = weight_from(own, own, weights) / found
        below = _places(scores, own)[1]
        added = np.append(0, (weights / found).cumsum())[below] + np.append(0, precision)[below]
        diluted = np.append(0, (weights * precision / found).cumsum())[below]
        terms += (
            inside * (added - np.average(precision, weights=weights)) - diluted
        ) / weights.sum()
    return answers.deviations(terms / len(answers.ranked_classes))


def share_below(scores: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each score, the share of the others' weight that is lower, with ties as halves."""
    order = np.argsort(others)
    below = np.append(0, weights[order].cumsum())
    before_ties, after_ties = _places(scores, others[order])
    return (below[before_ties] + below[after_ties]) / (2 * below[-1])


def weight_from(scores: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each score, the weight of the others that are at least as high."""
    order = np.argsort(others)
    before_ties, _ = _places(scores, others[order])
    return np.append(weights[order][::-1].cumsum()[::-1], 0)[before_ties]


def _places(scores: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Give (2, scores): how many of the ordered values are lower, and how many are no higher.

    Among millions of rows, looking the scores up in their order is several times as fast.
    """
    order = np.argsort(scores)
    places = np.empty((2, len(scores)), int)
    places[0, order] = ordered.searchsorted(scores[order], "left")
    places[1, order] = ordered.searchsorted(scores[order], "right")
    return places
