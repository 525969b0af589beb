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
_BLOCKS = 50  # of the jackknife
_LARGE_BLOCK = 1000  # rows, which are enough for a score of their own
_WIDEST = 50  # the logarithm of a factor that stands for no bound


def unit_sums(terms: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    return terms if units is None else np.bincount(units, terms)


def unit_terms(metric: Metric, predictions: Predictions, units: np.ndarray | None) -> np.ndarray:
    """Give the terms of the metric's error, which are independent of one another and sum to 0."""
    if metric.influence:
        return unit_sums(metric.influence(predictions), units)
    return _jackknife_terms(metric, predictions, units)


def variance_of(terms: np.ndarray) -> tuple[float, float]:
    """Give the variance of the terms' sum, and its degrees of freedom.

    Where a few terms make up most of the variance, that is itself poorly known. So the degrees of
    freedom are Satterthwaite's.
    """
    count = len(terms)
    squares = terms**2
    total = squares.sum()
    freedom = count - 1.0
    if total > 0 and count > PERIODS:  # fewer cannot show which of them are unusual
        unevenness = ((squares / total - 1 / count) ** 2).sum()
        freedom = min(2 / max(unevenness, 1e-300), freedom)
    return float(total * count / (count - 1)), float(freedom)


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


def loss_interval(
    metric: Metric, value: float, predictions: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """A distance from perfect is skewed, so its interval is symmetric in the logarithm.

    For a few periods, Student's t is wide already, and a logarithm would blow its bad end up.
    """
    loss = metric.as_loss(value)
    if loss == 0:
        return value, value
    relative_width = _half_width(metric, predictions, units) / loss
    factor = math.exp(min(relative_width, _WIDEST))
    if units is not None and len(np.unique(units)) <= PERIODS:
        factor = 1 + relative_width
    ends = [metric.perfect + metric.sign * end for end in (loss / factor, loss * factor)]
    return min(*ends, value), max(*ends, value)


def plain_interval(
    metric: Metric, value: float, predictions: Predictions, units: np.ndarray | None
) -> tuple[float, float]:
    """Give Student's interval, which ends at the perfect score."""
    half_width = _half_width(metric, predictions, units)
    best = value - metric.sign * min(half_width, metric.as_loss(value))
    worst = value + metric.sign * half_width
    return min(best, worst), max(best, worst)


def _half_width(metric: Metric, predictions: Predictions, units: np.ndarray | None) -> float:
    variance, freedom = variance_of(unit_terms(metric, predictions, units))
    freedom = max(freedom, 2)  # one would give a forecast's two windows a range that says nothing
    return student(freedom + 1) * math.sqrt(variance)


def _jackknife_terms(
    metric: Metric, predictions: Predictions, units: np.ndarray | None
) -> np.ndarray:
    """Deal the rows or groups into blocks, and leave out each in turn.

    Large blocks are scored by themselves instead, which is quicker and comes to the same.
    """
    if units is None:
        units = np.arange(len(predictions))
    blocks = np.random.default_rng(0).permutation(units.max() + 1)[units] % _BLOCKS
    count = blocks.max() + 1
    if count < 2:
        return np.zeros(1)
    if np.bincount(blocks).min() >= _LARGE_BLOCK:
        scores = np.array([metric(predictions.take(blocks == block)) for block in range(count)])
        scale = 1 / count
    else:
        scores = np.array([metric(predictions.take(blocks != block)) for block in range(count)])
        scale = -(count - 1) / count
    defined = np.isfinite(scores)
    if not defined.any():
        return scores
    return np.where(defined, scale * (scores - scores[defined].mean()), 0)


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
    """Periods differ by the chance of their rows, which averages out, and by their own level.

    A later stretch has a level of its own, so that part of the variance counts in full. Its rows
    have their own chance too, which doubles the rest.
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
