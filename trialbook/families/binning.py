"""A scorecard's bins: many narrow ones to learn a column's shape on, and the few that are kept."""

import math
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np

NARROW_BINS = 48


def narrow_edges(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give round numbers that part the values into bins of about equal weight.

    A bin holds the values from its edge up to the next. However common a value is, it counts as at
    most one bin's worth, so that a column of mostly zeros has bins left for its other values.
    """
    is_known = ~np.isnan(values)
    distinct, which = np.unique(values[is_known], return_inverse=True)
    places = np.arange(len(distinct))
    if len(distinct) > NARROW_BINS:
        totals = np.bincount(which, weights[is_known])
        reached = np.minimum(totals, totals.sum() / NARROW_BINS).cumsum()
        shares = np.linspace(0, 1, NARROW_BINS + 1)[:-1] + 0.5 / NARROW_BINS
        places = np.unique(reached.searchsorted(shares * reached[-1]))
    ends = distinct[places].tolist()
    return np.array([roundest(low, high) for low, high in pairwise(ends)])


def roundest(low: float, high: float) -> float:
    """Give the number of fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    exact = Decimal(repr(high))
    power = math.ceil(math.log10(max(abs(low), abs(high))))
    while True:
        rounded = float(exact.scaleb(-power).to_integral_value(ROUND_FLOOR).scaleb(power))
        if rounded > low:
            return rounded
        power -= 1


def merged(points: np.ndarray, weights: np.ndarray, most: int, price: float) -> np.ndarray:
    """Join neighbouring bins into at most so many runs, and give each bin its run's number.

    `points` and `weights` are (bins, outputs). The runs minimise

        Σ weights · (points - their run's mean)² + price · runs

    exactly, by dynamic programming (Fisher, 1958).
    """
    count = len(points)

    def of_runs(values: np.ndarray) -> np.ndarray:
        """Give (start, end, outputs): the sum from each bin up to each other."""
        reached = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
        return reached[None] - reached[:, None]

    # The sum of weights · points² is the same for any runs, so only the rest is counted.
    costs = -(of_runs(weights * points) ** 2 / of_runs(weights).clip(1e-12)).sum(axis=2) + price
    costs[np.tril_indices(count + 1)] = np.inf
    np.fill_diagonal(costs, 0)  # an empty run, which lets there be fewer
    least = costs[0]
    starts = []
    for _ in range(most - 1):
        candidates = least[:, None] + costs
        starts.append(candidates.argmin(axis=0))
        least = candidates.min(axis=0)

    is_start = np.zeros(count + 1, bool)
    end = count
    for best_starts in reversed(starts):
        end = best_starts[end]
        is_start[end] = True
    is_start[0] = False
    return is_start[:count].cumsum()


def run_means(points: np.ndarray, weights: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Give (runs, outputs): the weighted mean of each run's points."""
    members = np.eye(runs.max() + 1)[runs].T
    return members @ (weights * points) / (members @ weights)
