"""95% intervals for metrics.

Each metric is, to first order, its true value plus a sum of one term for each row (its
influence). Summing those terms by group and squaring gives a variance that allows for groups.
`units` numbers each row's group from 0, and is None where the rows are independent.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from trialbook.data.units import periods_of
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

Z = float(special.ndtri(0.975))
PERIODS = 6  # into which later rows are cut, to see how far a score moves with time
_FEWEST_PERIODS = 3
_DRAWS = 400
_MOST_DRAWN = 3000
_FEWEST_DRAWN = 30
_WIDEST = 50  # the logarithm of a factor that stands for no bound
# The errors that a test set has missed may add this many times its largest one, where the tail
# is heaviest; with a lighter one, less by the fourth power. These were set on simulated Student's t
# and log-normal errors.
_UNSEEN_ERRORS = 23
_HEAVIEST_TAIL = 0.86


def unit_sums(terms: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    return terms if units is None else np.bincount(units, terms)


def student(count: float) -> float:
    """Give the 97.5% point of Student's t for the mean of so many values."""
    return float(special.stdtrit(count - 1, 0.975))


def wilson(share: float, rows: float) -> tuple[float, float]:
    pull = Z**2 / rows
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low = (share + pull / 2 - half) / (1 + pull)
    high = (share + pull / 2 + half) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def share_interval(
    metric: Metric,
    value: float,
    predictions: Predictions,
    units: np.ndarray | None,
    most: float | None = None,
) -> tuple[float, float]:
    """Give Wilson's interval, at the number of independent rows that would give the variance.

    This suits a metric between 0 and 1. For accuracy without groups it is Wilson's exactly.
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
    for_few_groups = (count - 1) / count * (Z / student(count)) ** 2
    return wilson(value, min(rows * for_few_groups, len(units)))


def skewed_interval(value: float, sums: np.ndarray) -> tuple[float, float]:
    """Give an interval that is symmetric in the logarithm, for a positive and skewed quantity.

    Where a few of the `sums` make up most of the variance, that is itself poorly known, so
    Student's t takes Satterthwaite's degrees of freedom.
    """
    if value <= 0 or not sums.any():
        return value, value
    squares = (sums / value) ** 2
    count = len(sums)
    variance = squares.sum()
    freedom = 2 * variance**2 / max(((squares - variance / count) ** 2).sum(), 1e-300)
    if count <= PERIODS:  # so few cannot show which of them are unusual
        freedom = count - 1
    t = student(np.clip(freedom, 2, max(count - 1, 2)) + 1)
    factor = math.exp(min(t * math.sqrt(variance * count / (count - 1)), _WIDEST))
    return value / factor, value * factor


def loss_interval(
    metric: Metric, value: float, predictions: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """Give the skewed interval of a metric's distance from perfect.

    Its bad end allows for rare, large errors that these rows happen not to hold.
    """
    assert metric.influence
    terms = metric.sign * metric.influence(predictions)
    shortfall = metric.shortfall(value)
    nearest, farthest = skewed_interval(shortfall, unit_sums(terms, units))
    farthest = shortfall + math.hypot(farthest - shortfall, _unseen_errors(terms))
    ends = [metric.perfect + metric.sign * end for end in (nearest, farthest)]
    return min(*ends, value), max(*ends, value)


def _unseen_errors(terms: np.ndarray) -> float:
    """The tail's heaviness is Hill's estimate and one standard error.

    The estimate is about 0.3 for squared normal errors, and 0.7 where the squares have no variance.
    """
    count = min(max(math.isqrt(len(terms)), 3), len(terms) - 1)
    largest = np.sort(terms)[-count - 1 :] - terms.min()
    if largest[0] <= 0:
        return float(terms.max())
    estimate = np.log(largest[1:] / largest[0]).mean()
    heaviness = min(estimate * (1 + 1 / math.sqrt(count)), _HEAVIEST_TAIL)
    return float(_UNSEEN_ERRORS * (heaviness / _HEAVIEST_TAIL) ** 4 * terms.max())


def bootstrap_interval(
    metric: Metric, value: float, predictions: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """Give the percentile bootstrap of rows or whole groups.

    Of many rows, fewer are drawn, and the interval is narrowed by the root of their share.
    """
    random = np.random.default_rng(0)
    members = None
    count = len(predictions)
    if units is not None:
        members = np.split(units.argsort(), np.bincount(units).cumsum()[:-1])
        count = len(members)
    size = min(count, max(count * _MOST_DRAWN // len(predictions), _FEWEST_DRAWN))
    scores = []
    for _ in range(_DRAWS):
        drawn = random.integers(count, size=size)
        if members is not None:
            drawn = np.concatenate([members[unit] for unit in drawn])
        scores.append(metric(predictions.take(drawn)))
    if not np.isfinite(scores).any():
        return math.nan, math.nan
    low, high = value + (np.nanpercentile(scores, [2.5, 97.5]) - value) * math.sqrt(size / count)
    return float(min(low, value)), float(max(high, value))


def interval_of_rows(
    metric: Metric, predictions: Predictions, groups: np.ndarray | None, times: np.ndarray | None
) -> tuple[float, float]:
    """Give the interval for more rows like these or, with their `times`, for a later stretch."""
    low, high = metric.interval(predictions, groups)
    if times is None:
        return low, high
    periods = periods_of(times, PERIODS)
    if periods.max() + 1 < _FEWEST_PERIODS:
        return low, high
    later_low, later_high = _later_interval(metric, predictions, periods)
    return float(np.fmin(low, later_low)), float(np.fmax(high, later_high))


def _later_interval(
    metric: Metric, predictions: Predictions, periods: np.ndarray
) -> tuple[float, float]:
    """Periods differ by the luck of their rows, which averages out, and by their own level.

    A later stretch has a level of its own, so that part of the variance counts in full. Its rows
    have their own luck too, which doubles the rest.
    """
    count = periods.max() + 1
    influence = metric.influence
    if influence is None:
        value = metric(predictions)
        low, high = metric.interval(predictions, periods)
        widening = math.sqrt(count + 1)
        return value - widening * (value - low), value + widening * (high - value)
    terms = influence(predictions)
    by_period = float((np.bincount(periods, terms) ** 2).sum())
    of_levels = max(by_period - (terms @ terms) * (count - 1) / count, 0)
    widening = math.sqrt(2 + (count - 1) * of_levels / max(by_period, 1e-300))
    # Only the periods' means are widened, so that no single row looks more extreme than it is.
    means = (np.bincount(periods, terms) / np.bincount(periods))[periods]
    widened = terms + (widening - 1) * means
    return replace(metric, influence=lambda _: widened).interval(predictions, periods)
