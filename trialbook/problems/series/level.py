"""A forecast's level: its course without the ups and downs of its shortest season.

    level = a line through (forecast - profile), over the season's worth of steps around each step

Amid a long horizon that is the forecast's moving average. The *profile* is the season of
exponential smoothing. It tells a trend from a season at the horizon's ends, and where the horizon
is shorter than the season. Arrays are (series, steps ahead), with NaN where a series is shut.
"""

from dataclasses import replace

import numpy as np

from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holiday_effects import without_holidays
from trialbook.problems.series.past import Past, Targets
from trialbook.problems.series.smoothing import smooth


def level_of(
    forecast: np.ndarray, history: History, design: Design, targets: Targets
) -> np.ndarray:
    """Give the level for each of the targets, which are steps after the history's end."""
    if design.season == 1 or not len(forecast):
        return forecast
    series, row = np.unique(targets.series, return_inverse=True)
    shifts = history.clock_shifts
    slot = (targets.steps - 1 + shifts[targets.times] - shifts[targets.origins]) % design.season
    ordinary, _ = without_holidays(history, design, targets)
    profile = _profile(replace(history, values=ordinary), design, series)
    adjusted = np.full((len(series), design.horizon), np.nan)
    adjusted[row, targets.steps - 1] = forecast - profile[row, slot]
    width = min(design.season | 1, design.horizon)  # an odd number of steps has a middle
    level = _local_lines(adjusted, width)[row, targets.steps - 1]
    return level.clip(0) if (forecast >= 0).all() and design.never_negative else level


def _profile(history: History, design: Design, series: np.ndarray) -> np.ndarray:
    """Forecast two seasons. The rise from one to the other is the trend, and the rest repeats."""
    season = design.season
    targets = Targets.windows(series, np.full(len(series), history.length - 1), 2 * season)
    lead = max(design.horizon // 4, 1)
    shifts = np.pad(history.clock_shifts[: history.length], (0, 2 * season + lead), "edge")
    smoothed = smooth(history.values, design.smoothers, *targets, lead, shifts, design.medians)
    first, second = smoothed.forecast.reshape(-1, 2, season).transpose(1, 0, 2)
    rise = (second - first).mean(axis=1, keepdims=True)
    profile = first - rise * np.arange(season) / season

    recent = Past(history.values, targets, shifts).recent_seasons(season)
    is_open = ~np.isnan(recent).all(axis=0).reshape(-1, 2, season)[:, 0]
    is_open |= ~is_open.any(axis=1, keepdims=True)
    return profile - profile.mean(axis=1, keepdims=True, where=is_open)


def _local_lines(values: np.ndarray, width: int) -> np.ndarray:
    """Give each step's value on the least-squares line through the `width` steps nearest to it."""
    steps = np.arange(values.shape[1])
    starts = (steps - width // 2).clip(0, len(steps) - width)
    has_value = ~np.isnan(values)

    def window_sums(terms: np.ndarray) -> np.ndarray:
        running = np.pad(np.where(has_value, terms, 0).cumsum(axis=1), [(0, 0), (1, 0)])
        return running[:, starts + width] - running[:, starts]

    count = window_sums(has_value).clip(1)
    mean_step = window_sums(steps) / count
    mean_value = window_sums(values) / count
    variance = window_sums(steps**2) / count - mean_step**2
    covariance = window_sums(steps * values) / count - mean_step * mean_value
    slope = covariance / np.where(count > 1, variance, np.inf)
    return mean_value + slope * (steps - mean_step)
