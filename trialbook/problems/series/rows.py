"""A row for each series, origin and step ahead, made only of what was known at that origin.

    label = (value - seasonal naive) / unit

`unit` is the size of the series' seasonal naive errors up to the origin: their root mean square, or
where medians are forecast, their mean. So the labels' errors give RMSSE or MASE, a label of 0 is
the baseline, and one model serves series of any size. Past values enter as their distance from the
recent level, in the same unit, which lets trees follow a trend.

An item that sold one piece and then 500 a day has tiny errors, and labels that would rule a shared
fit. So the unit is raised until no change so far is above the design's `largest_label`, and a label
is held within that. Scores on the test windows use the true scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.problems.series.chronos import chronos_forecasts
from trialbook.problems.series.classical import classical_forecasts
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holiday_effects import without_holidays
from trialbook.problems.series.inputs import input_features
from trialbook.problems.series.past import SEASONAL_LAGS, Past, Targets
from trialbook.problems.series.smoothing import smooth

# These columns are whole forecasts, in the label's terms. A model may start from one of them.
SMOOTHING = "smoothing"
SEASONAL_MEDIAN = "seasonal_median"
SEASONAL_GROWTH = "seasonal_growth"
SEASONAL_NAIVE = "seasonal_naive"
THETA = "theta"
SIMPLE_MEDIAN = "simple_median"  # of smoothing, Theta and a damped trend
CHRONOS = "chronos"  # only scored rows have it, so it is no feature
# The logarithm of a series' unit, since small counts move otherwise than large ones.
SIZE = "size of the series"
OFFSETS = (SMOOTHING, SIMPLE_MEDIAN, SEASONAL_MEDIAN, SEASONAL_GROWTH, SEASONAL_NAIVE)

_SHORTEST_LEVEL = 3  # steps that the recent level is the mean of, where there is no season
# A scale needs this many changes over a season. The mean of fewer is often tiny by chance.
_FEWEST_CHANGES = 10
_LEAD_SHARE = 4  # smoothers are weighted by their errors at this fraction of the horizon
_LARGEST_LOG = 100  # its exponential is finite
_YOUNG_SCALE = 0.25  # of its level, for a series that has not yet changed
# An error's size is judged from both the recent errors and the whole past, with this share for
# the past: a quiet spell alone would make the bands too narrow.
_PAST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class SeriesRows:
    targets: Targets
    frame: pd.DataFrame  # the features
    naive: np.ndarray
    scale: np.ndarray  # the mean of the seasonal naive errors so far
    rms_scale: np.ndarray  # their root mean square
    unit: np.ndarray  # what a label of 1 stands for: as a rule, one of those
    level: np.ndarray  # the mean of the last season
    zero_share: np.ndarray  # of the recent values
    error_size: np.ndarray  # in the target's units: how far off recent forecasts have been
    is_scored: np.ndarray  # whether the past has an error to scale by, so that MASE is defined
    lowest: np.ndarray  # of the series' values so far
    highest: np.ndarray
    count: np.ndarray  # of those values
    steady_growth: np.ndarray  # the factor, if the series goes on growing as it lately has; from 1

    @classmethod
    def joined(cls, parts: Sequence[SeriesRows]) -> SeriesRows:
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0]._arrays()
        }
        frame = pd.concat([part.frame for part in parts], ignore_index=True)
        return cls(Targets.joined([part.targets for part in parts]), frame, **arrays)

    def labels(self, values: np.ndarray) -> np.ndarray:
        return (values - self.naive) / np.where(self.unit > 0, self.unit, 1)

    def clipped_labels(self, history: History, design: Design) -> np.ndarray:
        largest = design.largest_label or np.inf
        values = history.values[self.targets.series, self.targets.times]
        return self.labels(values).clip(-largest, largest)

    def values(self, labels: np.ndarray) -> np.ndarray:
        return self.naive + labels * self.unit

    @property
    def smoothed(self) -> np.ndarray:
        """Exponential smoothing's forecasts, in the target's units."""
        return self.values(self.frame[SMOOTHING].to_numpy())

    def take(self, rows: np.ndarray) -> SeriesRows:
        arrays = {name: part[rows] for name, part in self._arrays().items()}
        frame = self.frame.take(rows).reset_index(drop=True)
        return SeriesRows(self.targets.take(rows), frame, **arrays)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}


def make_rows(
    history: History, design: Design, targets: Targets, for_chronos: Any = True
) -> SeriesRows:
    """Chronos is slow, so `for_chronos` may mark the rows that it is asked for. On the others,
    smoothing stands in for it."""
    rows = _rows_without_chronos(history, design, targets)
    if not design.chronos:
        return rows
    asked = np.flatnonzero(for_chronos & (rows.unit > 0))
    forecasts = np.full(len(targets.series), np.nan)
    forecasts[asked] = chronos_forecasts(history, design, targets.take(asked))
    column = _first_known(rows.labels(forecasts), rows.frame[SMOOTHING].to_numpy())
    return replace(rows, frame=rows.frame.assign(**{CHRONOS: column}))


def scored_rows(
    history: History, design: Design, targets: Targets, for_chronos: Any = True
) -> tuple[SeriesRows, np.ndarray]:
    """Give the rows that have a value and a scale, and their places among the targets."""
    is_valued = ~np.isnan(history.values[targets.series, targets.times])
    valued = np.flatnonzero(is_valued)
    rows = make_rows(history, design, targets.take(valued), (is_valued & for_chronos)[valued])
    return rows.take(np.flatnonzero(rows.is_scored)), valued[rows.is_scored]


def _rows_without_chronos(history: History, design: Design, targets: Targets) -> SeriesRows:
    values, holiday_effect = without_holidays(history, design, targets)
    span = max(design.season, _SHORTEST_LEVEL)
    shifts = history.clock_shifts
    past = Past(values, targets, shifts)
    level = _first_known(past.mean(span), past.latest)
    a_season_ago = _first_known(*past.recent_seasons(design.season), past.latest)
    recorded = Past(history.values, targets, shifts) if design.holidays else past
    naive = _first_known(*recorded.recent_seasons(design.season), recorded.latest)
    growth = np.nan_to_num(past.mean(span) - past.mean(span, ago=span)) / span  # in a step

    errors = _naive_errors(history, design.season, targets)
    has_changed = errors.mean > 0
    is_scored = has_changed & (past.count() > _SHORTEST_LEVEL)
    scale = np.where(has_changed, errors.mean, _YOUNG_SCALE * np.abs(level))
    rms_scale = np.where(has_changed, errors.root_mean_square, scale)
    own_scale = scale if design.medians else rms_scale
    unit = np.maximum(own_scale, errors.largest / (design.largest_label or np.inf))
    lead = max(design.horizon // _LEAD_SHARE, 1)
    smoothed = smooth(values, design.smoothers, *targets, lead, shifts, design.medians)
    recent_error = _first_known(smoothed.recent_error, own_scale)
    error_size = (1 - _PAST_SHARE) * recent_error + _PAST_SHARE * own_scale
    theta, damped = classical_forecasts(replace(history, values=values), design.season, targets)

    steps_from_naive = design.season * np.ceil(targets.steps / design.season)
    forecasts = {
        SMOOTHING: smoothed.forecast,
        THETA: _first_known(theta, smoothed.forecast),
        SIMPLE_MEDIAN: _median([smoothed.forecast, theta, damped]),
        SEASONAL_MEDIAN: _median(past.recent_seasons(design.season)),
        SEASONAL_GROWTH: a_season_ago + growth * steps_from_naive,
    }
    forecasts = {name: usual + holiday_effect * np.abs(usual) for name, usual in forecasts.items()}
    forecasts[SEASONAL_NAIVE] = naive
    amounts = {"a season ago": naive, "last value": past.latest, "smoothed": smoothed.forecast}
    amounts |= _past_amounts(past, design, span)

    # These are in the target's units: forecasts less the naive one, and amounts less the level.
    in_units = {name: np.nan_to_num(forecast - naive) for name, forecast in forecasts.items()}
    in_units |= {name: amount - level for name, amount in amounts.items()}
    in_units |= {"growth": growth * span} | _seasonal_changes(past, design, level, span)
    in_units |= {"level": level, "recent errors": error_size}
    if design.holidays:
        in_units["effect of such holidays"] = holiday_effect * np.abs(smoothed.forecast)

    divisor = np.where(unit > 0, unit, 1)  # a series of zeros has no scale, and stays at 0
    features: dict[str, Any] = {"steps ahead": targets.steps.astype(float)}
    features |= {name: feature / divisor for name, feature in in_units.items()}
    is_zero = np.where(np.isnan(values), np.nan, history.values == 0)
    zero_share = Past(is_zero, targets, shifts).mean(SEASONAL_LAGS * span)
    features["share of zeros"] = zero_share
    features[SIZE] = np.log(divisor)
    features |= input_features(history, design, targets, span, level / divisor)
    return SeriesRows(
        targets,
        pd.DataFrame(features),
        naive,
        scale,
        rms_scale,
        unit,
        level,
        np.nan_to_num(zero_share),
        error_size,
        is_scored,
        recorded.extreme(np.fmin),
        recorded.extreme(np.fmax),
        past.count(),
        _steady_growth(past, span, targets.steps),
    )


def _steady_growth(past: Past, span: int, steps: np.ndarray) -> np.ndarray:
    """Go by the least of the last few spans' growth, so that one jump counts for nothing."""
    means = np.array([past.mean(span, ago=spans * span) for spans in range(SEASONAL_LAGS)])
    logarithms = np.log(np.where(means > 0, means, np.nan))
    rate = np.fmin.reduce(logarithms[:-1] - logarithms[1:]) / span
    return np.exp((np.nan_to_num(rate) * steps).clip(0, _LARGEST_LOG))


class _NaiveErrors(NamedTuple):
    """The sizes of a series' changes up to each origin. All are 0 where there was none."""

    mean: np.ndarray
    root_mean_square: np.ndarray
    largest: np.ndarray
    number: np.ndarray


def _naive_errors(history: History, season: int, targets: Targets) -> _NaiveErrors:
    """Go by the changes over a season, or until there are enough of those, over a step."""
    seasonal = _errors_over(season, history, targets)
    stepwise = _errors_over(1, history, targets)
    has_enough = seasonal.number >= _FEWEST_CHANGES
    has_no_others = stepwise.mean == 0  # as in a series that misses every other step
    goes_by_season = (seasonal.mean > 0) & (has_enough | has_no_others)
    return _NaiveErrors(*np.where(goes_by_season, seasonal, stepwise))


def _errors_over(lag: int, history: History, targets: Targets) -> _NaiveErrors:
    changes = _changes(history.values, lag)
    past = Past(changes, targets, history.clock_shifts)
    mean_square = Past(changes**2, targets, history.clock_shifts).mean()
    return _NaiveErrors(
        mean=np.nan_to_num(past.mean()),
        root_mean_square=np.nan_to_num(np.sqrt(mean_square)),
        largest=np.nan_to_num(past.extreme(np.fmax)),
        number=past.count(),
    )


def _past_amounts(past: Past, design: Design, span: int) -> dict[str, np.ndarray]:
    amounts = {f"value {ago} before the last": past.ago(ago) for ago in (1, 2)}
    amounts |= {f"mean of {times * span} steps": past.mean(times * span) for times in (2, 4, 12)}
    for name, steps in design.seasons.items():
        recent = past.recent_seasons(steps)
        first = 2 if steps == design.season else 1  # one such season ago is the naive forecast
        amounts |= {f"{ago} {name}s ago": recent[ago - 1] for ago in range(first, 4)}
        amounts[f"median of recent {name}s"] = _median(recent)
    return amounts


def _seasonal_changes(
    past: Past, design: Design, level: np.ndarray, span: int
) -> dict[str, np.ndarray]:
    changes = {}
    for name, steps in design.seasons.items():
        changes[f"change over a {name}"] = past.latest - past.ago(steps)
        if steps != design.season:  # for that one, `growth` is the same
            changes[f"level's change over a {name}"] = level - past.mean(span, ago=steps)
    return changes


def _changes(values: np.ndarray, lag: int) -> np.ndarray:
    changes = np.full(values.shape, np.nan)
    changes[:, lag:] = np.abs(values[:, lag:] - values[:, :-lag])
    return changes


def _first_known(*choices: np.ndarray) -> np.ndarray:
    known = choices[0]
    for choice in choices[1:]:
        known = np.where(np.isnan(known), choice, known)
    return known


def _median(columns: list[np.ndarray]) -> np.ndarray:
    """NumPy's `nanmedian` is slow on short rows, and warns of empty ones."""
    ordered = np.sort(np.column_stack(columns), axis=1)
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows = np.arange(len(ordered))
    return (ordered[rows, np.maximum(count - 1, 0) // 2] + ordered[rows, count // 2]) / 2
