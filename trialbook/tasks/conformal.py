"""Conformal prediction, on the out-of-fold scores of how wrong each answer is."""

import math

import numpy as np

from trialbook.errors import InputError
from trialbook.tasks.intervals import share_interval
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold

_ROUNDING = 1e-9
_LEVELS_TRIED = 50  # between the coverage that was asked and all rows

COVERAGE = Metric(
    "coverage",
    "coverage",
    lambda predictions: predictions.mean(predictions.covered),
    share_interval,
    lambda predictions: predictions.deviations(predictions.covered),
    "the share of rows whose set or interval holds the truth",
)


def conformal_cut(
    scores: np.ndarray,
    weights: np.ndarray | None,
    rows: int,
    coverage: float,
    periods: np.ndarray | None = None,
) -> float:
    """Find the score that a new row stays within as often as `coverage`.

    `rows` counts the distinct rows, since repeated folds score each several times. With `periods`,
    which number the rows' forward folds, the cut is raised to hold in a harder period too.
    """
    if rows < rows_needed(coverage):
        raise InputError(
            f"--coverage {coverage:g} needs {rows_needed(coverage)} training rows, and there are "
            f"{rows}. Ask for less, or bring more rows."
        )
    level = min(math.ceil((rows + 1) * coverage - _ROUNDING) / rows, 1)
    levels = np.linspace(level, 1, _LEVELS_TRIED) - 1e-12
    cuts = np.quantile(scores, levels, weights=weights, method="inverted_cdf")
    if periods is None or np.ptp(periods) == 0:
        return float(cuts[0])
    for cut in cuts:
        if _coverage_of_a_hard_period(scores <= cut, weights, periods) >= coverage:
            break
    return float(cut)


def class_cuts(doubts: np.ndarray, held: OutOfFold, coverage: float, overall: float) -> list[float]:
    """Find a cut for each class, so that a rare one is covered as often as a common one.

    A class with too few rows for that gets the `overall` cut, or its own worst row's if higher.
    """
    labels, outputs, weights = held.pooled()
    periods = held.periods
    counts = np.bincount(labels[: held.distinct_rows], minlength=outputs.shape[1])
    cuts = []
    for label, count in enumerate(counts):
        own = labels == label
        if weights is not None:
            own &= weights > 0
        if count < rows_needed(coverage) or not own.any():
            cuts.append(float(doubts[own].max(initial=overall)))
            continue
        own_weights = None if weights is None else weights[own]
        own_periods = None if periods is None else periods[own]
        cuts.append(conformal_cut(doubts[own], own_weights, count, coverage, own_periods))
    return cuts


def rows_needed(coverage: float) -> int:
    return math.ceil(coverage / (1 - coverage) - _ROUNDING)


def _coverage_of_a_hard_period(
    covered: np.ndarray, weights: np.ndarray | None, periods: np.ndarray
) -> float:
    """Give the periods' mean coverage, less their spread beyond that of their rows."""
    shares = []
    variances = []
    overall = np.average(covered, weights=weights)
    for period in np.unique(periods):
        own = periods == period
        own_weights = None if weights is None else weights[own] + 1e-300
        shares.append(np.average(covered[own], weights=own_weights))
        variances.append(overall * (1 - overall) / own.sum())
    spread = math.sqrt(max(np.var(shares, ddof=1) - np.mean(variances), 0))
    return float(np.mean(shares) - spread)
