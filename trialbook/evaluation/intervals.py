"""95% intervals for metrics on the test rows.

Each metric is, to first order, its true value plus a sum of one term for each row (its
influence). Summing those terms by group and squaring gives a variance that allows for groups.
A metric between 0 and 1 then gets Wilson's interval at the number of independent rows that
would give that variance; for accuracy without groups this is Wilson's interval exactly.
"""

import numpy as np
from scipy import special
from scipy.stats import rankdata

from trialbook.evaluation.metrics import Answers
from trialbook.models.probabilities import row_losses

_Z = float(special.ndtri(0.975))


def interval(
    name: str, value: float, answers: Answers, groups: np.ndarray | None = None
) -> tuple[float, float]:
    units = np.arange(len(answers.labels)) if groups is None else np.unique_inverse(groups)[1]
    count = int(units.max()) + 1
    if count < 2:
        return 0.0, np.inf if name == "log_loss" else 1.0
    t = float(special.stdtrit(count - 1, 0.975))
    counts = np.bincount(answers.labels)
    if name == "average_precision":  # it varies about as a share of the classes' own rows does
        own = sum(len(np.unique(units[answers.labels == k])) for k in answers.ranked_classes)
        return wilson(value, min(own, count))
    terms = _INFLUENCE[name](answers)
    variance = float((np.bincount(units, terms - terms.mean()) ** 2).sum())
    if name == "log_loss":  # skewed to the right, so the interval is symmetric in its logarithm
        spread = np.exp(t * np.sqrt(variance * count / (count - 1)) / max(value, 1e-12))
        return float(value / spread), float(value * spread)
    # With no error to measure a variance from, the evidence is the count of rows or of groups.
    present = counts[counts > 0]
    most = len(units) if name == "accuracy" else len(present) ** 2 / (1 / present).sum()
    rows = value * (1 - value) / variance if variance > 1e-18 else min(most, count)
    if groups is None:
        return wilson(value, rows)
    return wilson(value, min(rows * (count - 1) / count * (_Z / t) ** 2, len(units)))


def wilson(share: float, rows: float) -> tuple[float, float]:
    pull = _Z**2 / rows
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def _accuracy(answers: Answers) -> np.ndarray:
    return (answers.labels == answers.predicted) / len(answers.labels)


def _log_loss(answers: Answers) -> np.ndarray:
    return row_losses(answers.labels, answers.probabilities) / len(answers.labels)


def _balanced_accuracy(answers: Answers) -> np.ndarray:
    right, counts = answers.labels == answers.predicted, np.bincount(answers.labels)
    recall = np.bincount(answers.labels, right) / counts.clip(1)
    return (right - recall[answers.labels]) / counts[answers.labels] / np.count_nonzero(counts)


def _f1_macro(answers: Answers) -> np.ndarray:
    confusion, true, said = answers.confusion, answers.labels, answers.predicted
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    cost = 2 * confusion.diagonal() / totals.clip(1) ** 2
    return (2 * (true == said) / totals[true] - cost[true] - cost[said]) / np.count_nonzero(totals)


def _roc_auc(answers: Answers) -> np.ndarray:
    """DeLong's terms: the share of the other side's rows that each row is rightly ordered with."""
    terms = np.zeros(len(answers.labels))
    for k in answers.ranked_classes:
        scores, inside = answers.probabilities[:, k], answers.labels == k
        ranks = rankdata(scores)
        for side, sign in ((inside, 1), (~inside, -1)):
            beaten = (ranks[side] - rankdata(scores[side])) / (~side).sum()
            terms[side] += sign * (beaten - beaten.mean()) / side.sum()
    return terms / len(answers.ranked_classes)


_INFLUENCE = {
    "accuracy": _accuracy,
    "log_loss": _log_loss,
    "balanced_accuracy": _balanced_accuracy,
    "f1_macro": _f1_macro,
    "roc_auc": _roc_auc,
}
