"""Theta and a damped trend, each fitted afresh on the recent values before every origin.

Both work on the seasonally adjusted values, and put the season back:

    theta  = simple exponential smoothing + half the slope of a fitted line · steps
    damped = Holt's method, with a trend that fades

The Theta method is Assimakopoulos and Nikolopoulos' (2000), in the form of Hyndman and Billah
(2003). The seasonal indices are those of classical decomposition, shrunk towards none as Miller and
Williams (2003) advise. Arrays are (windows, steps), with a window for each series and origin.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets

_FEWEST_STEPS = 120  # of a window, which is otherwise ten seasons within the next limit
_MOST_STEPS = 400  # unless three seasons take more
_CELLS_AT_ONCE = 300_000
_ALPHAS = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0])[:, None]
_BETA = 0.05  # as a share of alpha
_DAMPING = 0.98


class Classical(NamedTuple):
    """For each row that was asked for. They are NaN where the window has no value."""

    theta: np.ndarray
    damped: np.ndarray


def classical_forecasts(history: History, season: int, targets: Targets) -> Classical:
    length = max(_FEWEST_STEPS, min(10 * season, _MOST_STEPS), 3 * season)
    length = min(length, history.length)
    forecasts = np.empty((2, len(targets.series)))
    with np.errstate(divide="ignore", invalid="ignore"):
        for batch in targets.by_window(max(_CELLS_AT_ONCE // length, 1)):
            times = batch.origins[:, None] + np.arange(1 - length, 1)
            values = history.values[batch.series[:, None], times.clip(0)]
            values[times < 0] = np.nan
            slots = (times + history.clock_shifts[times.clip(0)]) % season
            pattern = _Season.of(values, slots, season)
            ahead = targets.take(batch.rows)
            slots_ahead = (ahead.times + history.clock_shifts[ahead.times]) % season
            adjusted = _extrapolated(pattern.removed(values, slots), batch.window, ahead.steps)
            forecasts[:, batch.rows] = pattern.restored(adjusted, batch.window, slots_ahead)
    return Classical(*forecasts)


class _Season(NamedTuple):
    """Both are (windows, slots). A window of positive values has factors, and any other terms."""

    factors: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, slots: np.ndarray, season: int) -> _Season:
        is_positive = ~(values <= 0).any(axis=1, keepdims=True)
        trend = _moving_average(values, season)
        deviations = np.where(is_positive, values / trend - 1, values - trend)
        indices = _shrunk_means(deviations, slots, season)
        return cls(1 + np.where(is_positive, indices, 0), np.where(is_positive, 0, indices))

    def removed(self, values: np.ndarray, slots: np.ndarray) -> np.ndarray:
        terms = np.take_along_axis(self.terms, slots, axis=1)
        return (values - terms) / np.take_along_axis(self.factors, slots, axis=1)

    def restored(self, adjusted: np.ndarray, windows: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return adjusted * self.factors[windows, slots] + self.terms[windows, slots]


def _moving_average(values: np.ndarray, season: int) -> np.ndarray:
    """Give the mean of the season around each step, where that lies within the series' life."""
    weights = np.ones(season + 1 - season % 2)
    if season % 2 == 0:
        weights[[0, -1]] = 0.5
    is_seen = ~np.isnan(values)
    has_begun = np.maximum.accumulate(is_seen, axis=1)
    filled = np.where(has_begun, np.nan_to_num(values), np.nan)
    sums = convolve1d(filled, weights, axis=1, mode="constant", cval=np.nan)
    return sums / convolve1d(is_seen * 1.0, weights, axis=1, mode="constant")


def _shrunk_means(deviations: np.ndarray, slots: np.ndarray, season: int) -> np.ndarray:
    """Give each slot's mean deviation, less the share of it that noise would explain."""
    is_seen = np.isfinite(deviations)
    deviations = np.where(is_seen, deviations, 0)
    cells = (np.arange(len(slots))[:, None] * season + slots).ravel()

    def by_slot(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(cells, amounts.ravel(), len(slots) * season).reshape(-1, season)

    counts = by_slot(is_seen)
    means = by_slot(deviations) / counts.clip(1)
    n_slots = np.count_nonzero(counts, axis=1)
    between = (counts * means**2).sum(axis=1)
    within = (deviations**2).sum(axis=1) - between
    repeats = counts.sum(axis=1) - n_slots
    noise_share = (within / repeats) / (between / (n_slots - 1))  # 1 / F, of an ANOVA
    kept = np.where(repeats > 0, np.nan_to_num(1 - noise_share).clip(0, 1), 0)
    return kept[:, None] * means * (season > 1)


def _extrapolated(values: np.ndarray, windows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Give Theta's forecasts and the damped trend's, for each pair of a window and steps ahead."""
    level, _, alpha = _holt(values, beta=0)
    drift = _slopes(values) / 2
    count = np.count_nonzero(~np.isnan(values), axis=1)
    lag = (1 - (1 - alpha) ** count) / alpha - 1  # by how many steps the level trails a line
    theta = level[windows] + drift[windows] * (steps + lag[windows])

    level, trend, _ = _holt(values, _BETA)
    damped_steps = _DAMPING * (1 - _DAMPING**steps) / (1 - _DAMPING)
    return np.array([theta, level[windows] + trend[windows] * damped_steps])


def _holt(values: np.ndarray, beta: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each window's last level and trend, and the alpha that had the least squared errors."""
    is_seen = ~np.isnan(values)
    counts = is_seen.cumsum(axis=1)
    first_values = values[np.arange(len(values)), is_seen.argmax(axis=1)]
    level = np.tile(first_values, (len(_ALPHAS), 1))
    trend = np.zeros_like(level)
    squared_errors = np.zeros_like(level)
    for value, seen, count in zip(values.T, is_seen.T, counts.T, strict=True):
        trend *= _DAMPING
        level += trend
        error = np.where(seen, value - level, 0)
        squared_errors += error**2
        # The first values count as in a running mean, which takes the place of an initial level.
        level += np.maximum(_ALPHAS, 1 / count.clip(1)) * error
        trend += beta * _ALPHAS * error
    best = (squared_errors.argmin(axis=0), np.arange(len(values)))
    return level[best], trend[best], _ALPHAS[best[0], 0]


def _slopes(values: np.ndarray) -> np.ndarray:
    is_seen = ~np.isnan(values)
    steps = np.arange(values.shape[1])
    middle = (is_seen * steps).sum(axis=1, keepdims=True) / is_seen.sum(axis=1, keepdims=True)
    centred = np.where(is_seen, steps - middle, 0)
    return np.nan_to_num(np.nansum(centred * values, axis=1) / (centred**2).sum(axis=1))
