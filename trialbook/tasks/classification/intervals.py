"""95% intervals for metrics on the test rows.

Each metric is, to first order, its true value plus a sum of one term for each row (its
influence). Summing those terms by group and squaring gives a variance that allows for groups.
A metric between 0 and 1 then gets Wilson's interval at the number of independent rows that
would give that variance; for accuracy without groups this is Wilson's interval exactly.
"""

import numpy as np
from scipy import special

from trialbook.tasks.classification.metrics import Predictions, count_from, share_below
from trialbook.tasks.classification.probabilities import row_losses

_Z = float(special.ndtri(0.975))
# Few rows often miss the rare, costly ones, so a little variance is added for them.
_UNSEEN = 0.5  # errors, in a small class as likely as in a large one
_UNSEEN_LOSS = 1.5  # one row's log loss


def interval(
    name: str, value: float, answers: Predictions, groups: np.ndarray | None = None
) -> tuple[float, float]:
    units = np.arange(len(answers.labels)) if groups is None else np.unique_inverse(groups)[1]
    count = int(units.max()) + 1
    if count < 2:
        return 0.0, np.inf if name == "log_loss" else 1.0
    t = float(special.stdtrit(count - 1, 0.975))
    terms = _INFLUENCE[name](answers)
    variance = float((np.bincount(units, terms - terms.mean()) ** 2).sum())
    if name == "log_loss":  # skewed to the right, so the interval is symmetric in its logarithm
        variance = variance * count / (count - 1) + (_UNSEEN_LOSS / len(units)) ** 2
        spread = np.exp(t * np.sqrt(variance) / max(value, _UNSEEN_LOSS / len(units)))
        return float(value / spread), float(max(value, 1 / len(units)) * spread)
    counts = np.unique_counts(answers.labels).counts
    most = len(units) if name == "accuracy" else len(counts) ** 2 / (1 / counts).sum()
    if variance < 1e-18:  # with no error to measure it from, the evidence is the rows or groups
        rows = min(most, count)
    else:
        rows = value * (1 - value) / variance
        if rows > most:  # more than the smallest classes have, so it needs caution
            rows = max(value * (1 - value) / (variance + _UNSEEN / most**2), most)
    if groups is None:
        return wilson(value, rows)
    return wilson(value, min(rows * (count - 1) / count * (_Z / t) ** 2, len(units)))


def wilson(share: float, rows: float) -> tuple[float, float]:
    pull = _Z**2 / rows
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def _accuracy(answers: Predictions) -> np.ndarray:
    return (answers.labels == answers.predicted) / len(answers.labels)


def _log_loss(answers: Predictions) -> np.ndarray:
    return row_losses(answers.labels, answers.probabilities) / len(answers.labels)


def _balanced_accuracy(answers: Predictions) -> np.ndarray:
    right, counts = answers.labels == answers.predicted, np.bincount(answers.labels)
    recall = np.bincount(answers.labels, right) / counts.clip(1)
    return (right - recall[answers.labels]) / counts[answers.labels] / np.count_nonzero(counts)


def _f1_macro(answers: Predictions) -> np.ndarray:
    confusion, true, said = answers.confusion, answers.labels, answers.predicted
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    cost = 2 * confusion.diagonal() / totals.clip(1) ** 2
    return (2 * (true == said) / totals[true] - cost[true] - cost[said]) / np.count_nonzero(totals)


def _roc_auc(answers: Predictions) -> np.ndarray:
    """DeLong's terms: the share of the other side's rows that each row is rightly ordered with."""
    terms = np.zeros(len(answers.labels))
    for k in answers.ranked_classes:
        scores, inside = answers.probabilities[:, k], answers.labels == k
        for side, sign in ((inside, 1), (~inside, -1)):
            beaten = share_below(scores[side], scores[~side])
            terms[side] += sign * (beaten - beaten.mean()) / side.sum()
    return terms / len(answers.ranked_classes)


def _average_precision(answers: Predictions) -> np.ndarray:
    """A row moves the precision at each of the class's rows below it, and may add its own."""
    terms = np.zeros(len(answers.labels))
    for k in answers.ranked_classes:
        scores, inside = answers.probabilities[:, k], answers.labels == k
        own = np.sort(scores[inside])
        found = count_from(own, scores)
        precision, below = count_from(own, own) / found, own.searchsorted(scores, "right")
        added = np.append(0, (1 / found).cumsum())[below] + np.append(0, precision)[below]
        diluted = np.append(0, (precision / found).cumsum())[below]
        terms += (inside * (added - precision.mean()) - diluted) / len(own)
    return terms / len(answers.ranked_classes)


_INFLUENCE = {
    "accuracy": _accuracy,
    "log_loss": _log_loss,
    "balanced_accuracy": _balanced_accuracy,
    "f1_macro": _f1_macro,
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
}
