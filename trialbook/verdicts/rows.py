"""Scores and their differences on test rows: paired t-tests of the rows' losses.

A score's error is the sum of one term for each row. The terms are summed by group where the split
has groups, and under a split by time, the spread of a few periods counts too.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trialbook.data.units import periods_of
from trialbook.tasks.intervals import PERIODS, unit_terms, variance_of
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.estimate import Estimate

_FEWEST_PERIODS = 5  # with fewer, their spread could hide any difference


class Related(NamedTuple):
    """Each row's group and its place in time, where the split has such."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None


INDEPENDENT = Related()


def score_on_rows(
    metric: Metric, predictions: Predictions, related: Related = INDEPENDENT
) -> Estimate | None:
    """There is no estimate of an undefined score, nor from a single row or group."""
    return _estimate(
        metric(predictions), lambda units: unit_terms(metric, predictions, units), related
    )


def difference_on_rows(
    metric: Metric, a: Predictions, b: Predictions, related: Related = INDEPENDENT
) -> Difference | None:
    """Compare two fitted models on the same rows, allowing for which rows those happen to be."""

    def terms(units: np.ndarray | None) -> np.ndarray:
        return unit_terms(metric, b, units) - unit_terms(metric, a, units)

    a_score = metric(a)
    b_score = metric(b)
    gap = _estimate(metric.sign * (b_score - a_score), terms, related)
    return Difference(metric, a_score, b_score, gap, "test_rows", len(a)) if gap else None


def numbered(groups: np.ndarray | None) -> np.ndarray | None:
    """Number the groups from 0, with no gaps."""
    return None if groups is None else np.unique_inverse(groups).inverse_indices


def _estimate(
    value: float, terms: Callable[[np.ndarray | None], np.ndarray], related: Related
) -> Estimate | None:
    if not math.isfinite(value):
        return None
    by_unit = terms(numbered(related.groups))
    if len(by_unit) < 2:
        return None
    estimate = Estimate(value, *variance_of(by_unit))
    if related.times is None:
        return estimate
    periods = periods_of(related.times, PERIODS)
    count = periods.max() + 1
    if count < _FEWEST_PERIODS:
        return estimate
    by_period, _ = variance_of(terms(periods))
    return estimate.with_blocks(by_period, count)
