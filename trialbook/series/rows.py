"""A row for each series, origin and step ahead, made only of what was known at that origin.

    label = (value - seasonal naive) / scale

`scale` is the series' mean seasonal naive error up to the origin. So the mean absolute error of a
label is MASE, a label of 0 is the baseline, and one model serves series of any size. Past values
enter as their distance from the recent level, in the same scale, which lets trees follow a trend.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.series.design import Design
from trialbook.series.history import History
from trialbook.series.smoothing import smooth
from trialbook.series.times import wall_clock

# These columns are whole forecasts, in the label's terms. A model may start from one of them.
SMOOTHING = "smoothing"
SEASONAL_MEDIAN = "seasonal_median"
SEASONAL_GROWTH = "seasonal_growth"
SEASONAL_NAIVE = "seasonal_naive"
OFFSETS = (SMOOTHING, SEASONAL_MEDIAN, SEASONAL_GROWTH, SEASONAL_NAIVE)

_SEASONAL_LAGS = 4
_SHORTEST_LEVEL = 3  # steps that the recent level is the mean of, where there is no season
_LEAD_SHARE = 4  # smoothers are weighted by their errors at this fraction of the horizon
_YOUNG_SCALE = 0.25  # of its level, for a series that has not yet changed
# An error's size is judged from both the recent errors and the whole past, with this share for
# the past: a quiet spell alone would make the bands too narrow.
_PAST_SHARE = 0.2


class Targets(NamedTuple):
    """Which values are to be forecast. Each array has an entry a row."""

    series: np.ndarray
    origins: np.ndarray  # the last step that is known
    steps: np.ndarray  # ahead of the origin, from 1

    @classmethod
    def windows(cls, series: np.ndarray, origins: np.ndarray, horizon: int) -> "Targets":
        """Give every step up to the horizon, for each pair of a series and an origin."""
        steps = np.tile(np.arange(1, horizon + 1), len(series))
        return cls(series.repeat(horizon), origins.repeat(horizon), steps)

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        return cls(*np.hstack(parts))

    @property
    def times(self) -> np.ndarray:
        return self.origins + self.steps

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.series[rows], self.origins[rows], self.steps[rows])


@dataclass(frozen=True, eq=False)
class SeriesRows:
    targets: Targets
    frame: pd.DataFrame  # the features
    naive: np.ndarray
    scale: np.ndarray
    error_size: np.ndarray  # in the target's units: how far off recent forecasts have been
    is_scored: np.ndarray  # whether the past has an error to scale by, so that MASE is defined
    was_negative: np.ndarray  # whether the series had been below 0

    def labels(self, values: np.ndarray) -> np.ndarray:
        return (values - self.naive) / np.where(self.scale > 0, self.scale, 1)

    def values(self, labels: np.ndarray) -> np.ndarray:
        return self.naive + labels * self.scale

    def take(self, rows: np.ndarray) -> "SeriesRows":
        return SeriesRows(
            self.targets.take(rows),
            self.frame.take(rows).reset_index(drop=True),
            self.naive[rows],
            self.scale[rows],
            self.error_size[rows],
            self.is_scored[rows],
            self.was_negative[rows],
        )


class _Past:
    """One column's values as each row's origin knew them."""

    def __init__(self, values: np.ndarray, targets: Targets) -> None:
        self._values = values
        self._series = targets.series
        self._origins = targets.origins
        self._steps = targets.steps
        is_seen = ~np.isnan(values)
        self._counts = np.pad(is_seen.cumsum(axis=1), [(0, 0), (1, 0)])
        self._sums = np.pad(np.where(is_seen, values, 0).cumsum(axis=1), [(0, 0), (1, 0)])

    def ago(self, steps: Any) -> np.ndarray:
        times = self._origins - steps
        return np.where(times >= 0, self._values[self._series, np.maximum(times, 0)], np.nan)

    def seasons_ago(self, season: int, further: int = 0) -> np.ndarray:
        """Give the latest value at the row's own step of the season, or one `further` back."""
        return self.ago(-self._steps % season + further * season)

    def latest(self) -> np.ndarray:
        times = np.where(np.isnan(self._values), 0, np.arange(self._values.shape[1]))
        latest = np.maximum.accumulate(times, axis=1)[self._series, self._origins]
        return self._values[self._series, latest]

    def count(self) -> np.ndarray:
        return self._counts[self._series, self._origins + 1]

    def mean(self, steps: int | None = None, ago: int = 0) -> np.ndarray:
        """Give the mean of so many steps, or of all, that end `ago` steps before the origin."""
        end = np.maximum(self._origins + 1 - ago, 0)
        start = np.zeros_like(end) if steps is None else np.maximum(end - steps, 0)
        count = self._counts[self._series, end] - self._counts[self._series, start]
        total = self._sums[self._series, end] - self._sums[self._series, start]
        return np.where(count > 0, total / count.clip(1), np.nan)


def make_rows(history: History, design: Design, targets: Targets) -> SeriesRows:
    values = history.values
    season = design.season
    span = max(season, _SHORTEST_LEVEL)
    past = _Past(values, targets)
    last = past.latest()
    level = _first_known(past.mean(span), last)
    lags = [past.seasons_ago(season, further) for further in range(_SEASONAL_LAGS)]
    naive = _first_known(*lags, last)
    errors = _Past(_changes(values, season), targets)
    # Until a season has differed from the one before, the changes from step to step stand in.
    measured = np.where(
        errors.mean() > 0, errors.mean(), _Past(_changes(values, 1), targets).mean()
    )
    is_scored = (measured > 0) & (past.count() > _SHORTEST_LEVEL)
    scale = np.where(measured > 0, measured, _YOUNG_SCALE * np.abs(level))
    divisor = np.where(scale > 0, scale, 1)  # a series of zeros has no scale, and stays at 0
    lead = max(design.horizon // _LEAD_SHARE, 1)
    smoothed = smooth(values, design.smoothers, *targets, lead)
    growth = np.nan_to_num(past.mean(span) - past.mean(span, span)) / span
    seasons_ahead = season * np.ceil(targets.steps / season)

    forecasts = {
        SMOOTHING: smoothed.forecast,
        SEASONAL_MEDIAN: _median(lags),
        SEASONAL_GROWTH: naive + growth * seasons_ahead,
        SEASONAL_NAIVE: naive,
    }
    amounts = {"a season ago": naive, "last value": last, "smoothed": smoothed.forecast}
    amounts |= {f"value {ago} before the last": past.ago(ago) for ago in (1, 2)}
    amounts |= {f"mean of {times * span} steps": past.mean(times * span) for times in (2, 4, 12)}
    changes = {"growth": growth * span}
    for name, steps in design.seasons.items():
        own = [past.seasons_ago(steps, further) for further in range(_SEASONAL_LAGS)]
        amounts |= {f"{ago + 1} {name}s ago": own[ago] for ago in range(steps == season, 3)}
        amounts[f"median of recent {name}s"] = _median(own)
        changes[f"change over a {name}"] = last - past.ago(steps)
        if steps != season:
            changes[f"level's change over a {name}"] = level - past.mean(span, steps)

    error_size = _first_known(smoothed.recent_error, scale)
    error_size = (1 - _PAST_SHARE) * error_size + _PAST_SHARE * scale
    features: dict[str, Any] = {"steps ahead": targets.steps.astype(float)}
    features |= {name: np.nan_to_num(own - naive) / divisor for name, own in forecasts.items()}
    features |= {name: (amount - level) / divisor for name, amount in amounts.items()}
    features |= {name: change / divisor for name, change in changes.items()}
    features |= {"level": level / divisor, "recent errors": error_size / divisor}
    is_zero = np.where(np.isnan(values), np.nan, values == 0)
    features["share of zeros"] = _Past(is_zero, targets).mean(_SEASONAL_LAGS * span)
    features |= _calendar(history, design, targets)
    features |= _other_columns(history, design, targets, span)
    was_negative = _Past((values < 0).astype(float), targets).mean() > 0
    frame = pd.DataFrame(features)
    return SeriesRows(targets, frame, naive, scale, error_size, is_scored, was_negative)


def _changes(values: np.ndarray, lag: int) -> np.ndarray:
    changes = np.full(values.shape, np.nan)
    changes[:, lag:] = np.abs(values[:, lag:] - values[:, :-lag])
    return changes


def _first_known(*choices: np.ndarray) -> np.ndarray:
    found = choices[0]
    for choice in choices[1:]:
        found = np.where(np.isnan(found), choice, found)
    return found


def _median(columns: list[np.ndarray]) -> np.ndarray:
    """NumPy's `nanmedian` is slow on short rows, and warns of empty ones."""
    ordered = np.sort(np.column_stack(columns), axis=1)
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows = np.arange(len(ordered))
    return (ordered[rows, np.maximum(count - 1, 0) // 2] + ordered[rows, count // 2]) / 2


def _calendar(history: History, design: Design, targets: Targets) -> dict[str, np.ndarray]:
    layout = design.layout
    if layout.frequency.unit == "number":
        return {"step of the season": ((history.start + targets.times) % design.season) * 1.0}
    times = history.times(targets.times)
    if layout.frequency.is_counted_in_utc:
        times = wall_clock(times, layout.zone)
    index = pd.DatetimeIndex(times)
    parts = {
        "hour": index.hour + index.minute / 60,
        "weekday": index.day_of_week,
        "day of month": index.day,
        "day of year": index.month if layout.frequency.unit == "month" else index.day_of_year,
    }
    return {part: parts[part].to_numpy(float) for part in design.calendar}


def _other_columns(history: History, design: Design, targets: Targets, span: int) -> dict[str, Any]:
    """Each name ends in brackets, so that it cannot be that of one of our own features."""
    layout = design.layout
    found = {
        f"{name} (of the series)": cells.array.take(targets.series)
        for name, cells in history.fixed.items()
    }
    for column in (*layout.known, *layout.observed):
        values = history.varying[column.name]
        past = _Past(values, targets)
        if column in layout.known:
            own = {
                "ahead": past.ago(-targets.steps),
                "a season ago": past.seasons_ago(design.season),
            }
            if column.kind == "number":
                own["change over a season"] = own["ahead"] - own.pop("a season ago")
                own["above its recent mean"] = own["ahead"] - past.mean(_SEASONAL_LAGS * span)
        else:
            own = {"latest": past.latest()}
            if column.kind == "number":
                own["above its recent mean"] = own["latest"] - past.mean(_SEASONAL_LAGS * span)
        for how, feature in own.items():
            if column.kind == "category":
                codes = np.nan_to_num(feature, nan=-1).astype(int)
                levels = pd.Index(history.levels[column.name], dtype="str")
                feature = pd.Categorical.from_codes(codes, levels)
            found[f"{column.name} ({how})"] = feature
    return found
