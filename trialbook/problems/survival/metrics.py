"""The integrated Brier score (Graf and others, 1999), and Harrell's concordance.

With S a row's curve, T its duration and G the scored rows' chance of still being watched,

    brier = mean over rows and times t of   S(t)² / G(T-)       if the row ended by t
                                            (1 - S(t))² / G(t)  if it lasted beyond t
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialbook.problems.survival.timeline import Timeline, followed_until, still_watched
from trialbook.tasks.intervals import loss_interval, plain_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

_TIMES = 32  # evenly spaced, over which the score is integrated


@dataclass(frozen=True, eq=False)
class Curves(Predictions):
    timeline: Timeline

    @cached_property
    def scored_until(self) -> float:
        """These rows may have been watched for less long than the training rows were."""
        return min(self.timeline.scored_until, followed_until(self.labels, self.weights))

    @cached_property
    def times(self) -> np.ndarray:
        return (np.arange(_TIMES) + 0.5) / _TIMES * self.scored_until

    @cached_property
    def errors(self) -> np.ndarray:
        """The (rows, times) errors, weighted so that their mean square is the Brier score."""
        durations = self.labels["duration"]
        watched = still_watched(self.labels, self.weights)
        has_lasted = durations[:, None] > self.times
        chances = np.where(
            has_lasted, watched.at(self.times), watched.just_before(durations)[:, None]
        )
        is_known = (has_lasted | self.labels["ended"][:, None]) & (chances > 0)
        weights = np.divide(1, chances, out=np.zeros(chances.shape), where=is_known)
        return np.sqrt(weights) * (self.timeline.curves(self.outputs, self.times) - has_lasted)

    @cached_property
    def squares(self) -> np.ndarray:
        return (self.errors**2).mean(axis=1)


def concordance(labels: np.ndarray, scores: np.ndarray, shares: np.ndarray) -> float:
    """Give the share of pairs in which the row that ended first has the lower score.

    A pair counts if one row is known to have outlasted the other. Equal scores count half.
    """
    lead, pairs = _pairs(_order_of(labels), scores, shares)
    firsts = shares * labels["ended"]
    return 0.5 + (firsts @ lead) / (firsts @ pairs) / 2 if firsts @ pairs > 0 else math.nan


def concordance_terms(labels: np.ndarray, scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give each row's influence, as the first of its pairs and as the second."""
    order = _order_of(labels)
    firsts = shares * labels["ended"]
    lead, pairs = _pairs(order, scores, shares)
    lead_as_second, pairs_as_second = _pairs(order.max() - order, -scores, firsts)
    total = firsts @ pairs
    if not total > 0:
        return np.zeros(len(labels))
    mean_lead = firsts @ lead / total
    as_first = firsts * (lead - mean_lead * pairs)
    as_second = shares * (lead_as_second - mean_lead * pairs_as_second)
    return (as_first + as_second) / total / 2


def _order_of(labels: np.ndarray) -> np.ndarray:
    """A row that goes on has outlasted one that ended at the same time."""
    return 2 * np.unique_inverse(labels["duration"]).inverse_indices + ~labels["ended"]


def _pairs(
    order: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weigh each row's later rows: those with a higher score less those with a lower, and all."""
    ranks = np.unique_inverse(scores).inverse_indices
    higher = _later_and_higher(order, ranks, weights)
    lower = _later_and_higher(order, ranks.max() - ranks, weights)
    from_each_on = np.cumsum(np.bincount(order, weights)[::-1])[::-1]
    return higher - lower, np.append(from_each_on, 0)[order + 1]


def _later_and_higher(order: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum for each row the weights of those that are later in the order, and of a higher rank.

    Two ranks first differ in one of their bits. So for each bit, the rows that agree in all higher
    bits are walked from the latest on, and each with a 0 is credited with those that had a 1.
    """
    totals = np.zeros(len(order))
    latest_first = np.lexsort((ranks, -order))
    for bit in range(int(ranks.max()).bit_length()):
        rows = latest_first[np.argsort(ranks[latest_first] >> (bit + 1), kind="stable")]
        higher_bits = ranks[rows] >> (bit + 1)
        has_one = (ranks[rows] >> bit) & 1
        passed = np.append(0, np.cumsum(weights[rows] * has_one))
        since_first = passed[:-1] - passed[higher_bits.searchsorted(higher_bits)]
        totals[rows] += since_first * (1 - has_one)
    return totals


def _means(curves: Curves) -> np.ndarray:
    """Equal rows may differ in the last digits of their sums."""
    return np.round(curves.predicted / curves.timeline.horizon, 12)


BRIER = Metric(
    "brier",
    "Brier score",
    lambda curves: curves.mean(curves.squares),
    loss_interval,
    lambda curves: curves.deviations(curves.squares),
    "the mean squared error of its chances of lasting, over time; 0 is perfect",
    sign=1,
    perfect=0,
    worst=1,
    row_spread=0.3,
    relative=True,
)
CONCORDANCE = Metric(
    "concordance",
    "concordance",
    lambda curves: concordance(curves.labels, _means(curves), curves.shares),
    plain_interval,
    lambda curves: concordance_terms(curves.labels, _means(curves), curves.shares),
    "how often, of two rows, it tells which one ends first; a coin gets half",
)
