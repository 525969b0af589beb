"""95% intervals for metrics.

Each metric is, to first order, its true value plus a sum of one term for each row (its
influence). Summing those terms by group and squaring gives a variance that allows for groups.
`units` numbers each row's group from 0, and is None where the rows are independent.
"""

import math

import numpy as np
from scipy import special

from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

Z = float(special.ndtri(0.975))
_DRAWS = 400
_MOST_DRAWN = 3000


def unit_sums(terms: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    return terms if units is None else np.bincount(units, terms)


def student(count: float) -> float:
    return float(special.stdtrit(count - 1, 0.975))


def wilson(share: float, rows: float) -> tuple[float, float]:
    pull = Z**2 / rows
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def share_interval(
    metric: Metric,
    value: float,
    predictions: Predictions,
    units: np.ndarray | None,
    most: float | None = None,
) -> tuple[float, float]:
    """For a metric between 0 and 1: Wilson's interval, at the number of independent rows that
    would give its variance. For accuracy without groups that is Wilson's interval exactly.

    `most` is the number of rows that the evidence can be worth without caution.
    """
    assert metric.influence
    sums = unit_sums(metric.influence(predictions), units)
    count = len(sums)
    variance = float(sums @ sums)
    most = most or 1 / (predictions.shares**2).sum()
    if variance < 1e-18:  # with no error to measure it from, the evidence is the rows or groups
        rows = min(most, count)
    else:
        rows = value * (1 - value) / variance
        if rows > most:  # few rows often miss the rare errors, so half an error is allowed for
            rows = max(value * (1 - value) / (variance + 0.5 / most**2), most)
    if units is None:
        return wilson(value, rows)
    return wilson(value, min(rows * (count - 1) / count * (Z / student(count)) ** 2, len(units)))


def skewed_interval(value: float, sums: np.ndarray) -> tuple[float, float]:
    """For a positive quantity with a long right tail: symmetric in its logarithm.

    Where a few of the `sums` make up most of the variance, that is itself poorly known, so
    Student's t takes Satterthwaite's degrees of freedom.
    """
    if value <= 0 or not (squares := (sums / value) ** 2).any():
        return value, value
    count = len(sums)
    variance = squares.sum()
    freedom = 2 * variance**2 / max(((squares - variance / count) ** 2).sum(), 1e-300)
    t = student(np.clip(freedom, 2, max(count - 1, 2)) + 1)
    spread = math.exp(min(t * math.sqrt(variance * count / (count - 1)), 50))
    return value / spread, value * spread


def loss_interval(
    metric: Metric, value: float, predictions: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """The skewed interval of a metric's distance from perfect."""
    assert metric.influence
    ends = skewed_interval(metric.shortfall(value), unit_sums(metric.influence(predictions), units))
    low, high = sorted(metric.perfect + metric.sign * end for end in ends)
    return min(low, value), max(high, value)


def bootstrap_interval(
    metric: Metric, value: float, predictions: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """The percentile bootstrap of rows or whole groups. Of many rows, fewer are drawn, and the
    interval is narrowed by the root of their share."""
    random = np.random.default_rng(0)
    rows = np.arange(len(predictions))
    members = None if units is None else np.split(units.argsort(), np.bincount(units).cumsum()[:-1])
    count = len(rows) if members is None else len(members)
    size = min(count, max(count * _MOST_DRAWN // len(rows), 30))
    scores = []
    for _ in range(_DRAWS):
        drawn = random.integers(count, size=size)
        rows = drawn if members is None else np.concatenate([members[at] for at in drawn])
        scores.append(metric(predictions.take(rows)))
    if not np.isfinite(scores).any():
        return math.nan, math.nan
    low, high = value + (np.nanpercentile(scores, [2.5, 97.5]) - value) * math.sqrt(size / count)
    return float(min(low, value)), float(max(high, value))
